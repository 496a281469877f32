package record

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/deploy/rollout"
)

func recorded(text string) *runpb.Service {
	return &runpb.Service{Annotations: map[string]string{meaning.RecordAnnotation: text}}
}

func TestADamagedRecordDeclaresNothing(t *testing.T) {
	for _, text := range []string{
		"", "null", "[]", "{}", `{"version":"1"}`, `{"version":0}`, `{"version":1,"tags":["a"],"fields":7}`, `{"version":1,"tags":["a"`,
		`{"version":2,"canary":7}`, `{"version":3,"rollout":{"candidate":{}}}`, `{"version":3,"rollout":{"split":{}}}`,
	} {
		if r, err := Read(recorded(text)); err != nil || r.Origin != Damaged || r.String() != `{"version":3}` {
			t.Errorf("%s gives %s, origin %v, %v", text, r, r.Origin, err)
		}
	}
}

func TestMissingDetailsAreNoReasonToWrite(t *testing.T) {
	const member, name = "serviceAccount:a@p.iam.gserviceaccount.com", "projects/p/locations/r/services/s"
	want := Record{FullName: name, Checksums: map[string]string{"service": "00"}}
	want.AddCaller(member, []addr.Location{{Project: "p", Region: "r"}})
	for _, stored := range []string{
		`{"version":1,"callers":["` + member + `"]}`,
		`{"version":1,"callers":["` + member + `"],"service":"` + name + `"}`, // the previous record after a rollback
	} {
		if want.NeedsWriteOver(Of(recorded(stored))) {
			t.Errorf("%s would be written again", stored)
		}
	}
}

func TestAFullRecordStaysUnder32KiB(t *testing.T) {
	const service = "a-service-whose-name-is-as-long-as-names-can-be-x"
	name := func(n int) string { return fmt.Sprintf("%s-%05d-abc", service, n) }
	imagesOf := func(n int) (images []rollout.Image) {
		for _, container := range []string{"application", "database-proxy", "telemetry-collector"} {
			reference := fmt.Sprintf("europe-west4-docker.pkg.dev/a-project-with-a-long-id/containers/%s:%040d@sha256:%064d", container, n, n)
			images = append(images, rollout.Image{Container: container, Reference: reference, Digests: []string{fmt.Sprint("sha256:", n)}})
		}
		return images
	}
	note := rollout.Note{Commit: strings.Repeat("f", 64), Message: rollout.Shorten(strings.Repeat("<\x1b", 5000))}
	var r Record
	live := rollout.Live{
		Status: readiness.Ready, Wanted: traffic.RoutingOf(nil), Serving: traffic.AllTo(name(1)), UpdateTime: time.Now(),
		Modifier: "a-deployer-with-a-long-name@a-project-with-a-long-id.iam.gserviceaccount.com",
	}
	send := func(e rollout.Event) {
		next, _, err := rollout.Next(rollout.Observe(r.Rollout, live), live, e)
		if err != nil {
			t.Fatal(err)
		}
		r.Rollout, live.Wanted = next, rollout.Route(r.Rollout, next, live, live.Wanted)
		live.Generation++
	}
	for n := 2; n < 100; n++ {
		release := rollout.Release{ID: meaning.Digest([]string{name(n)}), Config: "0a1b2c", After: time.Now(), Note: note}
		settings := func() string { return release.ID }
		deployment := &rollout.Deployment{Release: release, Images: imagesOf(n), Settings: settings}
		send(rollout.Apply{Canary: true, Tag: "canary", Deployment: deployment})
		live.Newest, live.Images = name(n), imagesOf(n)
		send(rollout.Fail{Template: &rollout.Template{Images: live.Images}, Reason: strings.Repeat("é", 5000), Time: time.Now()})
	}
	for n := range 20 {
		release := rollout.Release{ID: meaning.Digest([]string{name(-n)}), Config: "0a1b2c", After: time.Now(), Note: note}
		r.Rollout = rollout.Observe(r.Rollout, live).WithRelease(release, true, live)
		live.Generation++
	}
	for n := range 20 {
		r.Rollout.Split, live.Serving = nil, traffic.AllTo(name(99))
		send(rollout.Rollback{To: traffic.AllTo(name(98 - n%2)), Time: time.Now()})
	}
	if size := len(r.String()); size >= 32<<10 || len(r.Rollout.Rejected) != 20 {
		t.Errorf("the record has %d bytes and %d rejections", size, len(r.Rollout.Rejected))
	}
}
