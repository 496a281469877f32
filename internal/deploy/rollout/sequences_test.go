package rollout_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/deploy/rollout"
)

// A world is a cloud with the test's own notes of what has happened there. It never looks at the record.
type world struct {
	*cloud
	t     *testing.T
	story []string
	// served holds the revisions that have had all the traffic.
	served map[string]bool
	// bad holds the images whose canary has failed, or that a rollback has taken traffic from.
	bad map[string]string
}

func (w world) clone() world {
	w.cloud, w.story, w.served, w.bad = w.cloud.clone(), slices.Clone(w.story), maps.Clone(w.served), maps.Clone(w.bad)
	return w
}

func (w world) violated(format string, args ...any) {
	w.t.Helper()
	w.t.Fatalf("after %q: %s", w.story, fmt.Sprintf(format, args...))
}

func (w world) named(revisionName string) revision {
	return w.revisions[slices.IndexFunc(w.revisions, func(r revision) bool { return r.name == revisionName })]
}

func (w world) freshImage() string { return fmt.Sprint("app:", len(w.revisions)+1) }

// A move is one write, by runcue or by someone else. It reports whether it wrote.
type move struct {
	name     string
	byPerson bool // it may give traffic to anything
	make     func(world) bool
}

func wrote(_ rollout.Action, err error) bool { return err == nil }

var moves = []move{
	{"deploy", false, func(w world) bool { return w.apply(rollout.Apply{}, w.freshImage()) }},
	{"canary", false, func(w world) bool { return w.apply(canary, w.freshImage()) }},
	{"no-traffic", false, func(w world) bool { return w.apply(rollout.Apply{NoTraffic: true}, w.freshImage()) }},
	{"image 2 again", false, func(w world) bool { return len(w.revisions) > 1 && w.apply(rollout.Apply{}, w.revisions[1].image) }},
	{"next step", false, world.nextStep},
	{"fail", false, world.failCanary},
	{"rollback", false, world.rollBack},
	{"release", true, world.release},
	{"console pin", true, func(w world) bool {
		moved := !maps.Equal(w.routing.Split, traffic.AllTo(name(1)))
		w.pin(traffic.AllTo(name(1)))
		clear(w.served) // runcue need not trust what someone has rolled back, but it may go there if it sees that serve
		delete(w.bad, w.revisions[0].image)
		return moved
	}},
	{"gcloud deploy", true, func(w world) bool { w.deployByHand(w.freshImage()); return true }},
}

func (w world) apply(e rollout.Apply, image string) bool {
	wasLatest, latestReady := w.routing.Split[traffic.Latest] > 0, w.named(w.latestReady)
	action := w.deploy(e, image, "")
	switch {
	case action == rollout.Done && w.serving()[w.newest().name] != 100:
		w.violated("the apply is done, but %v serves", w.serving())
	case !wasLatest && w.routing.Split[traffic.Latest] > 0 && w.bad[latestReady.image] != "":
		w.violated("the traffic follows %s until the new revision has started", latestReady.name)
	}
	return action != rollout.Blocked
}

// nextStep makes the write that apply or promote would make next.
func (w world) nextStep() bool {
	if w.serving()[w.newest().name] == 0 {
		return wrote(w.advance(10))
	}
	return wrote(w.complete())
}

func (w world) failCanary() bool {
	failed := wrote(w.fail())
	if failed && !w.isServing(w.newest().image) {
		w.bad[w.newest().image] = "failed"
	}
	return failed
}

func (w world) isServing(image string) bool {
	return slices.ContainsFunc(w.serving().Revisions(), func(name string) bool { return w.named(name).image == image })
}

func (w world) rollBack() bool {
	before := w.serving()
	if !wrote(w.rollback()) {
		return false
	}
	target := w.named(w.serving().Largest())
	if !w.served[target.name] && !target.byOtherTool && before[target.name] == 0 && target.name != name(1) {
		w.violated("the rollback went to %s, which has not served", target.name)
	}
	for name := range before {
		if image := w.named(name).image; !w.isServing(image) && w.bad[image] == "" && name > target.name {
			w.bad[image] = "rolled back"
		}
	}
	return true
}

func (w world) release() bool {
	if !wrote(w.endRollback()) {
		return false
	}
	if r := w.named(w.serving().Largest()); w.bad[r.image] == "failed" && !w.served[r.name] && !r.byOtherTool {
		w.violated("the release went to %s, which has failed its canary", r.name)
	}
	maps.DeleteFunc(w.bad, func(_, why string) bool { return why == "rolled back" })
	return true
}

// checkWayOut makes sure that a new image, and a promotion if that is held, gets all the traffic.
func (w world) checkWayOut() {
	c := w.cloud.clone()
	c.staysInMemory = true
	c.deploy(rollout.Apply{}, "app:fix", "")
	for range 2 {
		_, _ = c.complete()
	}
	if c.serving()[c.newest().name] != 100 || c.newest().image != "app:fix" || len(c.routing.Tags) > 0 {
		w.violated("a fix ends with %v", c.routing)
	}
}

// explore makes every move, and goes on from there. A move that writes nothing leads nowhere new.
func (w world) explore(depth int) (sequences int) {
	if depth == 0 {
		return 1
	}
	w.checkWayOut()
	for _, m := range moves {
		next := w.clone()
		next.story = append(next.story, m.name)
		if !m.make(next) {
			continue
		}
		for name, percent := range next.serving() {
			if why := w.bad[next.named(name).image]; why != "" && percent > w.serving()[name] && !m.byPerson {
				next.violated("%s gets traffic, but its image was %s", name, why)
			}
			next.served[name] = next.served[name] || percent == 100
		}
		sequences += next.explore(depth - 1)
	}
	return sequences
}

func TestAllSequencesOfSixEvents(t *testing.T) {
	w := world{cloud: newCloud(), t: t, served: map[string]bool{name(1): true}, bad: map[string]string{}}
	w.deploy(rollout.Apply{}, "app:1", "")
	if n := w.explore(6); n < 50_000 {
		t.Errorf("only %d sequences wrote anything at each event", n)
	}
}
