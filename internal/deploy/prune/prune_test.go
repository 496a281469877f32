package prune_test

import (
	"slices"
	"strings"
	"testing"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/config/graph"
	"github.com/runcue/runcue/internal/deploy/callers"
	"github.com/runcue/runcue/internal/deploy/prune"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/snapshot"
)

func address(name string) addr.Address {
	id := addr.ID{Kind: kind.Service, Location: addr.Location{Project: "acme-prod", Region: "europe-west1"}, Name: name}
	return addr.Address{ID: id, Number: "123456789012"}
}

// A shop is a fleet that declares a, b and c. Those are live, and so is the orphan old.
type shop struct{ prune.Input }

func newShop() *shop {
	s := &shop{prune.Input{Fleet: &fleet.Fleet{Name: "shop"}, Live: snapshot.Of(map[addr.ID]kind.Root{}), Prune: true}}
	for _, key := range []string{"a", "b", "c"} {
		s.Fleet.Resources = append(s.Fleet.Resources, &fleet.Resource{Key: key, Address: address(key), Written: &runpb.Service{}})
		s.deploy(key)
	}
	s.deploy("old")
	return s
}

// deploy makes a service live, with references to the callees.
func (s *shop) deploy(name string, callees ...string) {
	container := &runpb.Container{}
	for _, callee := range callees {
		container.Args = append(container.Args, address(callee).URL())
	}
	s.Live.Resources[address(name).ID] = &runpb.Service{
		Name: address(name).FullName(), Uid: name, Urls: []string{address(name).URL()},
		Labels: map[string]string{meaning.FleetLabel: "shop"}, Annotations: map[string]string{meaning.RecordAnnotation: record.Record{}.String()},
		Template: &runpb.RevisionTemplate{Containers: []*runpb.Container{container}},
	}
}

func (s *shop) old() *runpb.Service { return kind.AsService(s.Live.Get(address("old").ID)) }

func (s *shop) annotateOld(text string) { s.old().Annotations[meaning.RecordAnnotation] = text }

// replaceOld puts another resource in the place of old, with the same label and record.
func (s *shop) replaceOld(k *kind.Kind, region string) {
	old, id := s.old(), address("old").ID
	delete(s.Live.Resources, id)
	id.Kind, id.Region = k, region
	s.Live.Resources[id] = old
	if k == kind.Job {
		running := &runpb.ExecutionReference{Name: "old-00001"}
		s.Live.Resources[id] = &runpb.Job{Uid: "old", Labels: old.GetLabels(), Annotations: old.GetAnnotations(), LatestCreatedExecution: running}
	}
}

func (s *shop) index() *callers.Index { return callers.NewIndex(s.Fleet, s.Live, nil) }

func names(ids []addr.ID) string {
	var list []string
	for _, id := range ids {
		list = append(list, id.Name)
	}
	return strings.Join(list, " ")
}

func TestWhyAnOrphanStays(t *testing.T) {
	for reason, change := range map[string]func(*shop){
		"--prune deletes it":      func(s *shop) { s.Prune = false },
		"--prune-region us-east1": func(s *shop) { s.replaceOld(kind.Service, "us-east1") },
		"old-00001 is running":    func(s *shop) { s.replaceOld(kind.Job, "europe-west1") },
		"is marked preventDelete": func(s *shop) { s.annotateOld(record.Record{PreventDelete: true}.String()) },
		"no annotation":           func(s *shop) { s.old().Annotations = nil },
		"is damaged":              func(s *shop) { s.annotateOld("{") },
		"a newer runcue":          func(s *shop) { s.annotateOld(`{"version": 99}`) },
		"someone copied":          func(s *shop) { s.annotateOld(record.Record{FullName: address("a").FullName()}.String()) },
		"a still refers":          func(s *shop) { s.deploy("a", "old") },
		"other still refers":      func(s *shop) { s.deploy("a", "other"); s.deploy("other", "old") },
		"partner/us-east1 cannot be listed": func(s *shop) {
			var r record.Record
			s.Live.Unlisted = []addr.Location{{Project: "partner", Region: "us-east1"}}
			r.AddCaller("serviceAccount:web@partner.iam.gserviceaccount.com", s.Live.Unlisted)
			s.annotateOld(r.String())
		},
	} {
		s := newShop()
		change(s)
		r := prune.Decide(s.Input, s.index)
		if len(r.Delete) > 0 || len(r.Kept) == 0 || !strings.Contains(r.Kept[0].Reason, reason) {
			t.Errorf("%s: it deletes %q and keeps %v", reason, names(r.Delete), r.Kept)
		}
	}
}

func TestWhatIsDeletedAndWhatNeedsAReview(t *testing.T) {
	preview := func(s *shop) { s.annotateOld(record.Record{Key: "a"}.String()) }
	someFiles := func(s *shop) { s.OmittedFiles = []string{"old.cue"} }
	for name, test := range map[string]struct {
		change            func(*shop)
		pruned, destroyed string
		needsReview       bool
	}{
		"an orphan":            {func(*shop) {}, "old", "a b c old", false},
		"another fleet's":      {func(s *shop) { s.old().Labels[meaning.FleetLabel] = "blog" }, "", "a b c", false},
		"a fleet with no name": {func(s *shop) { s.Fleet.Name, s.old().Labels = "", nil }, "", "", false},
		"an external service":  {func(s *shop) { s.Fleet.External = []*fleet.External{{Address: address("old")}} }, "", "a b c", false},
		"a named region": {func(s *shop) {
			s.replaceOld(kind.Service, "us-east1")
			s.ExtraRegions = []string{"us-east1"}
		}, "old", "a b c old", false},
		"declared preventDelete": {func(s *shop) { s.Fleet.Resource("b").PreventDelete = true }, "old", "a c old", false},
		"a cycle of orphans":     {func(s *shop) { s.deploy("old", "x"); s.deploy("x", "old") }, "old x", "a b c old x", false},
		"half of the fleet":      {func(s *shop) { s.deploy("x"); s.deploy("y") }, "old x y", "a b c old x y", true},
		"a key with a new name":  {preview, "old", "a b c", true},
		"some files of many":     {someFiles, "old", "a b c", true},
	} {
		s := newShop()
		test.change(s)
		if r := prune.Decide(s.Input, s.index); names(r.Delete) != test.pruned || (r.Caution != "") != test.needsReview {
			t.Errorf("%s: --prune deletes %q with the caution %q", name, names(r.Delete), r.Caution)
		}
		s.Destroy = true
		if got := names(prune.Decide(s.Input, s.index).Delete); got != test.destroyed {
			t.Errorf("%s: destroy deletes %q, want %q", name, got, test.destroyed)
		}
	}
}

func TestCallersAndDependantsAreDeletedFirst(t *testing.T) {
	s := newShop()
	s.Destroy, s.Fleet.Resource("c").DependsOn = true, []string{"b"}
	s.deploy("old", "c", "old")
	s.deploy("b", "a")
	var order []addr.ID
	for i, d := range prune.Order(prune.Decide(s.Input, s.index).Delete, s.Input, graph.Build(s.Fleet), s.index()) {
		if previous := order[max(0, i-1):]; !slices.Equal(d.After, previous) {
			t.Errorf("%s waits for %q, want %q", d.ID.Name, names(d.After), names(previous))
		}
		order = append(order, d.ID)
	}
	if got, want := names(order), "old c b a"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
