package registry_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/emulator"
	"github.com/runcue/runcue/internal/google/registry"
	"github.com/runcue/runcue/internal/testing/emulatortest"
)

const image = "us-docker.pkg.dev/acme/apps/web:1"

func unknown(string) bool { return false }

// simulate runs a test on a simulated clock, with a client of an emulator.
func simulate(t *testing.T, config emulator.Config, test func(*testing.T, *emulator.Emulator, *registry.Client)) {
	synctest.Test(t, func(t *testing.T) {
		e := emulator.New(config)
		defer e.Close()
		test(t, e, registry.New(emulatortest.Connect(t, e.Serve)))
	})
}

// onBothForms runs a test twice: with tags that point to an index, and with tags that point to a single manifest.
func onBothForms(t *testing.T, config emulator.Config, test func(*testing.T, *emulator.Emulator, *registry.Client)) {
	t.Run("index", func(t *testing.T) { simulate(t, config, test) })
	config.Switches |= emulator.LoneManifest
	t.Run("manifest", func(t *testing.T) { simulate(t, config, test) })
}

func resolve(t *testing.T, c *registry.Client, image string) string {
	t.Helper()
	digest, err := c.Resolve(t.Context(), image, unknown)
	if err != nil {
		t.Error(err)
	}
	return digest
}

func TestDigestFollowsTheTag(t *testing.T) {
	onBothForms(t, emulator.Config{}, func(t *testing.T, e *emulator.Emulator, c *registry.Client) {
		for _, image := range []string{image, "nginx", "ghcr.io/acme/web:2", "localhost:5000/web:3"} {
			before := resolve(t, c, image)
			e.Push(image)
			if after := resolve(t, c, image); before == after || after != e.Digest(image) {
				t.Errorf("%s was %s and is %s, while the registry has %s", image, before, after, e.Digest(image))
			}
		}
	})
}

func TestKnownDigestIsNotPulled(t *testing.T) {
	onBothForms(t, emulator.Config{}, func(t *testing.T, e *emulator.Emulator, c *registry.Client) {
		want := e.Digest(image)
		got, err := c.Resolve(t.Context(), image, func(digest string) bool { return digest == want })
		calls := e.Calls()
		if got != want || len(calls) != 1 || calls[0].Method != "HeadManifest" || calls[0].Resource != image {
			t.Errorf("got %s, %v after %+v", got, err, calls)
		}
	})
}

func TestFailuresNameTheImageAndTheFix(t *testing.T) {
	for _, c := range []struct {
		problem      emulator.Problem
		target, want string
	}{
		{emulator.MissingImage, "web:1", "the image IMAGE does not exist; push it, or correct its name or tag"},
		{emulator.ArmOnlyImage, "web", "the image IMAGE has no linux/amd64, which Cloud Run needs; build it with --platform linux/amd64"},
		{
			emulator.RegistryOutage, "us-docker.pkg.dev",
			"cannot look up the image IMAGE: us-docker.pkg.dev answered HTTP 503 Service Unavailable; try again later",
		},
		{
			emulator.DeniedPermission, "artifactregistry.repositories.downloadArtifacts",
			"cannot look up the image IMAGE: us-docker.pkg.dev answered HTTP 403 Forbidden; " +
				"check its name, and grant the deploying account roles/artifactregistry.reader on the repository",
		},
	} {
		onBothForms(t, emulator.Config{}, func(t *testing.T, e *emulator.Emulator, client *registry.Client) {
			e.Break(c.problem, c.target)
			_, err := client.Resolve(t.Context(), image, unknown)
			if want := strings.ReplaceAll(c.want, "IMAGE", image); fmt.Sprint(err) != want {
				t.Errorf("got  %v\nwant %s", err, want)
			}
			resolve(t, client, "ghcr.io/acme/api:1")
		})
	}
}

func TestUnresponsiveRegistryTimesOut(t *testing.T) {
	simulate(t, emulator.Config{Latency: time.Hour}, func(t *testing.T, _ *emulator.Emulator, c *registry.Client) {
		start := time.Now()
		_, err := c.Resolve(t.Context(), image, unknown)
		if !strings.Contains(fmt.Sprint(err), "no answer from us-docker.pkg.dev") || time.Since(start) > 25*time.Second {
			t.Errorf("got %v after %v", err, time.Since(start))
		}
	})
}

func resolveMany(t *testing.T, c *registry.Client) {
	var all sync.WaitGroup
	for i := range 100 {
		all.Go(func() { resolve(t, c, fmt.Sprintf("gcr.io/acme/app%d:%d", i%10, i)) })
	}
	all.Wait()
}

func TestImagesDoNotWaitForEachOther(t *testing.T) {
	const latency = 50 * time.Millisecond
	onBothForms(t, emulator.Config{Latency: latency}, func(t *testing.T, _ *emulator.Emulator, c *registry.Client) {
		start := time.Now()
		resolveMany(t, c)
		if took := time.Since(start); took > 4*latency {
			t.Errorf("100 images took %v of simulated time", took)
		}
	})
}

func TestFaultsAreRetried(t *testing.T) {
	onBothForms(t, emulator.Config{FaultRate: 0.15}, func(t *testing.T, e *emulator.Emulator, c *registry.Client) {
		resolveMany(t, c)
		if !slices.ContainsFunc(e.Calls(), func(call emulator.Call) bool { return call.Fault == emulator.FaultDrop }) {
			t.Error("no connection was dropped")
		}
	})
}

func TestRevisionShowsTheChildOfAnIndex(t *testing.T) {
	simulate(t, emulator.Config{}, func(t *testing.T, e *emulator.Emulator, c *registry.Client) {
		const web = "projects/acme/locations/us-east1/services/web"
		deploy := func(image, revision string) string {
			template := &runpb.RevisionTemplate{Revision: revision, Containers: []*runpb.Container{{Image: image}}}
			if err := e.Put(&runpb.Service{Name: web, Template: template}); err != nil {
				t.Fatal(err)
			}
			revisions := e.Revisions(web)
			_, digest, _ := strings.Cut(revisions[len(revisions)-1].GetContainers()[0].GetImage(), "@")
			return digest
		}
		index := resolve(t, c, image)
		byTag := deploy(image, "web-a")
		e.Push(image)
		byIndex, afterPush := deploy(image+"@"+index, "web-b"), deploy(image, "web-c")
		if byTag == index || byIndex != byTag || afterPush == byTag {
			t.Errorf("the index is %s, and the revisions show %s, %s and %s", index, byTag, byIndex, afterPush)
		}
		if first := e.Revisions(web)[0].GetContainers()[0].GetImage(); !strings.HasSuffix(first, byTag) {
			t.Errorf("the push changed the first revision to %s", first)
		}
	})
}
