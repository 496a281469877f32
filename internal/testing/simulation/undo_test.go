package simulation

import (
	"maps"
	"path"
	"slices"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/deploy/prune"
	"github.com/runcue/runcue/internal/deploy/rollback"
)

// undoRelease makes a release, which may fail in part or be cut off, and undoes it. Then it asks again.
func (h *history) undoRelease() {
	edited := h.use(h.edit(h.current()))
	name := pick(h.dice, edited.services()...)
	changed := edited[name]
	changed.image = h.fresh("app:") // so the apply does more than finish an earlier one
	release := h.newApply(h.use(h.with(name, changed)))
	release.only = nil
	if h.hasCanaries() {
		release.options.NoTraffic = h.chance(0.3)
		release = h.perhapsKilled(release)
	}

	before, servedBefore := h.snapshot(), h.servingNames()
	stable, wasWaiting, servedRejected := maps.Clone(h.served.lastWhole), map[string]bool{}, map[string]bool{}
	for _, name := range h.roster {
		wasWaiting[name] = h.awaitsPromotion(name)
		isOverruled := func(r *runpb.Revision) bool { return h.served.revisions[r.GetUid()].overruled }
		servedRejected[name] = slices.ContainsFunc(h.serving(name), isOverruled)
	}
	isRevised := func(name string) bool {
		existed := before.roots[name].GetUid() == h.root(name).GetUid()
		return existed && len(h.cloud.Revisions(resource(name))) > before.revisions[name] && len(servedBefore[name]) > 0
	}
	h.episode(release)
	if h.awaitsPromotion(name) && h.chance(0.5) && isRevised(name) {
		h.episode(h.perhapsKilled(h.newPromotion(pick(h.dice, nil, new(int32(30))), name)))
	}
	servedAfter := h.servingNames()
	if !slices.ContainsFunc(release.config.names(), isRevised) {
		return
	}
	undo := h.newUndo()
	h.perhapsCut(undo)
	if o := h.episode(undo)[0]; o.plan != nil && !o.succeeded() {
		h.violated("an undo works", "%s has failed", undo.name)
	}
	for name, serving := range h.servingNames() {
		want := servedAfter[name]
		if isRevised(name) {
			want = servedBefore[name]
		}
		// A canary that was under way is undone too if the release has replaced it, or has given it more traffic.
		undoesCanary := wasWaiting[name] && slices.Equal(serving, []string{stable[name]})
		staysOffRejected := servedRejected[name] && slices.Equal(serving, servedAfter[name])
		if !slices.Equal(serving, want) && !undoesCanary && !staysOffRejected {
			h.violated("an undo moves exactly the last release", "%s serves %v, and not %v", name, serving, want)
		}
	}
	h.checkNothingIsLeftToDo(undo, "an undo goes no further back")
}

func (h *history) newUndo() command {
	return command{name: h.fresh("undo "), config: h.current(), rollback: &rollback.Options{Last: true}}
}

// servingNames returns, for each service and pool, the revisions that have a share.
func (h *history) servingNames() map[string][]string {
	names := map[string][]string{}
	for _, name := range h.roster {
		for _, r := range h.serving(name) {
			names[name] = append(names[name], path.Base(r.GetName()))
		}
	}
	for _, split := range h.cloud.Pool(resource(pool)).GetInstanceSplitStatuses() {
		names[pool] = append(names[pool], split.GetRevision())
	}
	return names
}

// destroy deletes the fleet. Each episode checks that nothing protected or still called goes, and no schedule is stranded.
func (h *history) destroy() {
	const invariant = "destroy deletes all that it does not name"
	if h.hasCanaries() {
		_, release := h.newRelease()
		release.options.NoTraffic = h.chance(0.5)
		h.episode(release)
	}
	c := command{name: h.fresh("destroy "), config: h.current(), destroy: true}
	h.perhapsCut(c)
	o := h.episode(c)[0]
	if !o.succeeded() {
		h.violated(invariant, "%s has failed", c.name)
		return
	}
	for _, name := range c.config.names() {
		named := slices.ContainsFunc(o.plan.Orphans, func(l prune.Orphan) bool { return l.ID.FullName() == resource(name) })
		if exists := h.root(name).GetUid() != ""; exists != named {
			h.violated(invariant, "%s exists: %t, and is said to stay: %t", name, exists, named)
		}
	}
	h.checkNothingIsLeftToDo(c, invariant)
}

// perhapsCut may make a first attempt at the command, which is killed.
func (h *history) perhapsCut(c command) {
	if h.chance(0.3) {
		c.cutAfter = 2 + h.Int32N(20)
		h.episode(c)
	}
}

func (h *history) checkNothingIsLeftToDo(c command, invariant string) {
	h.run(c, func(p *plan.Plan) {
		if p.Writes() {
			h.violated(invariant, "%s, asked again, would write", c.name)
		}
	})
}
