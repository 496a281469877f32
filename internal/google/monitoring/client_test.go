package monitoring_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"cloud.google.com/go/run/apiv2/runpb"
	"github.com/google/go-cmp/cmp"

	"github.com/runcue/runcue/internal/emulator"
	"github.com/runcue/runcue/internal/google/monitoring"
	"github.com/runcue/runcue/internal/testing/emulatortest"
)

const services = "projects/acme/locations/us-east1/services/"

var (
	stable = monitoring.Revision{Region: "us-east1", Name: "web-00001-abc"}
	canary = monitoring.Revision{Region: "us-east1", Name: "web-00002-bcd"}
)

// A trial is a service whose second revision has had a tenth of the requests since start, on a simulated clock.
type trial struct {
	*testing.T
	*emulator.Emulator
	client *monitoring.Client
	start  time.Time
}

func simulate(t *testing.T, image string, test func(trial)) {
	synctest.Test(t, func(t *testing.T) {
		e := emulator.New(emulator.Config{})
		defer e.Close()
		tr := trial{T: t, Emulator: e, client: monitoring.New(emulatortest.Connect(t, e.Serve))}
		defer tr.client.Close()
		tr.deploy("web", "web:1", 100)
		time.Sleep(time.Hour)
		tr.deploy("web", image, 10)
		tr.start = time.Now()
		test(tr)
	})
}

func (t trial) deploy(id, image string, percent int32) {
	traffic := []*runpb.TrafficTarget{{Type: runpb.TrafficTargetAllocationType_TRAFFIC_TARGET_ALLOCATION_TYPE_LATEST, Percent: percent}}
	if percent < 100 {
		traffic = append(traffic, &runpb.TrafficTarget{
			Type: runpb.TrafficTargetAllocationType_TRAFFIC_TARGET_ALLOCATION_TYPE_REVISION, Revision: stable.Name, Percent: 100 - percent,
		})
	}
	template := &runpb.RevisionTemplate{Containers: []*runpb.Container{{Image: image}}}
	if err := t.Put(&runpb.Service{Name: services + id, Template: template, Traffic: traffic}); err != nil {
		t.Fatal(err)
	}
}

func (t trial) query(revisions ...monitoring.Revision) monitoring.Query {
	return monitoring.Query{Project: "acme", Revisions: revisions, Start: t.start, End: time.Now(), Period: time.Minute}
}

// wantCounts compares ERRORS/REQUESTS of each period, oldest first.
func (t trial) wantCounts(wantStable, wantCanary string) {
	t.Helper()
	counts, err := t.client.Counts(t.Context(), t.query(stable, canary))
	if err != nil {
		t.Fatal(err)
	}
	for revision, want := range map[monitoring.Revision]string{stable: wantStable, canary: wantCanary} {
		var got []string
		for _, count := range counts[revision] {
			got = append(got, fmt.Sprintf("%d/%d", count.Errors, count.Requests))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s has %q, want %q", revision.Name, got, want)
		}
	}
}

func TestCountsFollowTheSplit(t *testing.T) {
	simulate(t, "web:flaky", func(t trial) {
		time.Sleep(time.Second)
		t.wantCounts("0/5990", "2/10") // The period reaches back to before the split.
		time.Sleep(59 * time.Second)
		t.deploy("web", "web:flaky", 50)
		time.Sleep(time.Minute)
		t.wantCounts("0/5400 0/3000", "120/600 600/3000")
	})
}

func TestChangesCountFromNowOn(t *testing.T) {
	simulate(t, "web:2", func(t trial) {
		time.Sleep(time.Minute)
		t.SetErrors("", 50)
		time.Sleep(time.Minute)
		t.SetLoad("web", 0)
		time.Sleep(time.Second)
		if err := t.AddError(services + "web"); err != nil {
			t.Fatal(err)
		}
		time.Sleep(59 * time.Second)
		t.wantCounts("0/5400 2700/5400 0/0", "0/600 300/600 1/1")
	})
}

func TestLateAndMissingMetrics(t *testing.T) {
	simulate(t, "web:2", func(t trial) {
		time.Sleep(3 * time.Minute)
		t.SetLag(90 * time.Second)
		t.wantCounts("0/5400 0/2700", "0/600 0/300")
		t.Break(emulator.NoMetrics, "web:2")
		t.wantCounts("0/5400 0/2700", "")
	})
}

func TestShortPagesAndFaultsLoseNothing(t *testing.T) {
	simulate(t, "web:flaky", func(t trial) {
		time.Sleep(3 * time.Minute)
		faults := []emulator.Fault{emulator.FaultEmptyPage, emulator.FaultShortPage, emulator.FaultUnavailable, emulator.FaultShortPage, ""}
		t.SetHook(func(context.Context, emulator.Call) error { return faults[len(t.Calls())-1] })
		t.wantCounts("0/5400 0/5400 0/5400", "120/600 120/600 120/600")
		if len(t.Calls()) != len(faults) {
			t.Errorf("made %d calls", len(t.Calls()))
		}
	})
}

func TestIncompleteOrRefusedIsAnError(t *testing.T) {
	for problem, want := range map[emulator.Problem]string{
		emulator.PartialMetrics:   "the metrics of acme are incomplete",
		emulator.DeniedPermission: "grant the deploying account roles/monitoring.viewer",
		emulator.DisabledAPI:      "gcloud services enable monitoring.googleapis.com",
	} {
		simulate(t, "web:flaky", func(t trial) {
			t.Break(problem, "")
			_, countsErr := t.client.Counts(t.Context(), t.query(canary))
			_, latenciesErr := t.client.Latencies(t.Context(), t.query(canary))
			if !strings.Contains(fmt.Sprint(countsErr), want) || !strings.Contains(fmt.Sprint(latenciesErr), want) {
				t.Errorf("%s: got %v and %v", problem, countsErr, latenciesErr)
			}
		})
	}
}

func TestOneQueryForAnyNumberOfRevisions(t *testing.T) {
	for _, n := range []int{100, 101} {
		simulate(t, "web:2", func(t trial) {
			var revisions []monitoring.Revision
			for i := range n {
				t.deploy(fmt.Sprint("s", i), "app:1", 100)
				revisions = append(revisions, monitoring.Revision{Region: "us-east1", Name: fmt.Sprintf("s%d-00001-abc", i)})
			}
			time.Sleep(10 * time.Minute)
			counts, err := t.client.Counts(t.Context(), t.query(revisions...))
			if len(counts) != n || len(t.Calls()) != 1 {
				t.Errorf("got %d of %d revisions in %d calls: %v", len(counts), n, len(t.Calls()), err)
			}
		})
	}
}

func TestLatenciesFollowTheImage(t *testing.T) {
	simulate(t, "web:slow", func(t trial) {
		time.Sleep(time.Minute)
		latencies, err := t.client.Latencies(t.Context(), t.query(stable, canary))
		if err != nil {
			t.Fatal(err)
		}
		for revision, want := range map[monitoring.Revision]monitoring.Bucket{
			stable: {Low: 45949730, High: 50544703, Count: 5400},
			canary: {Low: 1890591425, High: 2079650567, Count: 600},
		} {
			period := monitoring.Latency{Start: t.start, End: time.Now(), Buckets: []monitoring.Bucket{want}}
			if diff := cmp.Diff([]monitoring.Latency{period}, latencies[revision]); diff != "" {
				t.Errorf("%s (-want +got):\n%s", revision.Name, diff)
			}
		}
	})
}

// answering returns a client of a server that responds to every request with body.
func answering(t *testing.T, body string) *monitoring.Client {
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) })}
	t.Cleanup(func() { server.Close() })
	return monitoring.New(emulatortest.Connect(t, server.Serve))
}

var anyQuery = monitoring.Query{Project: "acme", Revisions: []monitoring.Revision{canary}}

func TestEachKindOfBuckets(t *testing.T) {
	const ms = time.Millisecond
	want := []monitoring.Bucket{
		{High: 10 * ms, Count: 1}, {Low: 10 * ms, High: 20 * ms, Count: 2}, {Low: 20 * ms, High: monitoring.Unbounded, Count: 3},
	}
	for _, options := range []string{
		`{"exponentialBuckets": {"numFiniteBuckets": 1, "growthFactor": 2, "scale": 10}}`,
		`{"linearBuckets": {"numFiniteBuckets": 1, "width": 10, "offset": 10}}`,
		`{"explicitBuckets": {"bounds": [10, 20]}}`,
	} {
		client := answering(t, `{"timeSeries": [{"resource": {"labels": {"location": "us-east1", "revision_name": "web-00002-bcd"}},
			"points": [{"value": {"distributionValue": {"count": "6", "bucketCounts": ["1", "2", "3"], "bucketOptions": `+options+`}}}]}]}`)
		got, err := client.Latencies(t.Context(), anyQuery)
		if diff := cmp.Diff([]monitoring.Latency{{Buckets: want}}, got[canary]); err != nil || diff != "" {
			t.Errorf("%s: %v (-want +got):\n%s", options, err, diff)
		}
	}
}

func TestUnreachableIsAnError(t *testing.T) {
	_, err := answering(t, `{"unreachable": ["locations/us-east1"]}`).Counts(t.Context(), anyQuery)
	if !strings.Contains(fmt.Sprint(err), "incomplete (locations/us-east1 is unreachable)") {
		t.Errorf("got %v", err)
	}
}
