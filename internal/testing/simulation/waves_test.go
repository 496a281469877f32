package simulation

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/runcue/runcue/internal/deploy/rollback"
)

// This file declares waves, and holds the episodes that take a release through them. progress_test.go has their checks.

// waveWait is much longer than a rollout with all its retries, so the checks can tell whether runcue has waited.
const waveWait = 100 * time.Second

// A wave is one item of the field waves. The waves stay the same throughout a history.
type wave struct {
	regions []string
	wait    time.Duration
}

// drawWaves spreads the fleet over three regions, and puts them in two or three waves. The last wave may be left unlisted.
func (d *dice) drawWaves() {
	d.roster = pick(d, servicesInRegions, allKindsInRegions)
	r := []string{"europe-west1", "europe-west4", "us-east1"}
	d.Shuffle(len(r), func(i, j int) { r[i], r[j] = r[j], r[i] })
	first, second := wave{r[:1], pick(d, waveWait, waveWait, waveWait, 0)}, wave{r[1:2], pick(d, waveWait, waveWait, 0)}
	d.waves = pick(d, []wave{first}, []wave{{r[:2], waveWait}}, []wave{first, second}, []wave{first, second, {regions: r[2:]}})
}

func wavesCUE(waves []wave) string {
	if len(waves) == 0 {
		return ""
	}
	var items []string
	for _, w := range waves {
		items = append(items, fmt.Sprintf(`{regions: ["%s"], wait: %q}`, strings.Join(w.regions, `", "`), w.wait))
	}
	return "waves: [" + strings.Join(items, ", ") + "]\n"
}

// waveOf returns the index of the earliest wave that has the resource's region, or the region of something that depends on it.
func (d *dice) waveOf(c config, name string) int {
	earliest := len(d.waves)
	for other := range c {
		i := slices.IndexFunc(d.waves, func(w wave) bool { return slices.Contains(w.regions, homes[other].region) })
		if i >= 0 && (other == name || c.dependsOn(other, name)) {
			earliest = min(earliest, i)
		}
	}
	return earliest
}

// dependsOn reports whether a chain of calls, which may pass through the migration, leads from one resource to the other.
// The migration runs before its dependants, so it does not depend on one whose URL it has.
func (c config) dependsOn(from, to string) bool {
	if from != migration {
		return c.reaches(from, to) || c.waitsForMigration(from) && (to == migration || c.dependsOn(migration, to))
	}
	return slices.ContainsFunc(c[migration].calls, func(callee string) bool {
		return !c.waitsForMigration(callee) && (callee == to || c.reaches(callee, to))
	})
}

// releaseInWaves follows one release through the waves. It needs a fleet that is as configured, so that the release is the only one.
func (h *history) releaseInWaves() {
	old := h.current()
	if slices.ContainsFunc(old.names(), func(name string) bool { return !h.isDone(old, name) }) {
		return
	}
	time.Sleep(pick(h.dice, 0, waveWait))
	h.progress.Store(h.newWaveLog())
	defer h.progress.Store(nil)
	pick(h.dice, h.resumeWaves, h.resumeWaves, h.resumeWaves, h.failWave, h.rollBackWave, h.promoteWaves, h.undoWaves, h.raceWaves)()
}

// withNewImages gives a new image to most of the named resources, and to one at least. It returns their names, by wave.
func (h *history) withNewImages(c config, names []string) (config, []string) {
	c = maps.Clone(c)
	chosen := pick(h.dice, names...)
	changed := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name != chosen && h.chance(0.25) })
	for _, name := range changed {
		s := c[name]
		s.image = h.fresh("app:")
		c[name] = s
	}
	slices.SortStableFunc(changed, func(a, b string) int { return h.waveOf(c, a) - h.waveOf(c, b) })
	return c, changed
}

// newWaveRelease returns an apply of new images, and perhaps of other edits.
func (h *history) newWaveRelease() (command, []string) {
	c := pick(h.dice, h.current(), h.edit(h.current()))
	c, changed := h.withNewImages(c, c.names())
	apply := command{name: h.fresh("apply "), config: h.use(c)}
	apply.options.SkipCanary = h.chance(0.15)
	return apply, changed
}

// killedInWaves ends the command at some call, or at a time that is likely to be during a wait.
func (h *history) killedInWaves(c command) command {
	if h.chance(0.5) {
		c.cutAfter = 5 + h.Int32N(60)
	} else {
		c.cutAt = h.momentOfWaves()
	}
	return c
}

func (h *history) momentOfWaves() time.Duration {
	return 1 + time.Duration(h.Int64N(int64(waveWait))) + pick(h.dice, 0, 0, waveWait, 2*h.canaries["a"].hold)
}

// again returns the same command, to be run to its end.
func (h *history) again(c command) command {
	c.name, c.cutAfter, c.cutAt = h.fresh(strings.Fields(c.name)[0]+" "), 0, 0
	return c
}

// resumeWaves kills a release once or twice, and applies again. In between, another tool may write, or a later wave may get a newer image.
func (h *history) resumeWaves() {
	release, changed := h.newWaveRelease()
	for range pick(h.dice, 1, 1, 2) {
		h.followWaves(h.killedInWaves(h.again(release)))
		time.Sleep(pick(h.dice, 0, waveWait/2, waveWait))
	}
	switch first, last := changed[0], changed[len(changed)-1]; {
	case isService(first) && h.chance(0.2):
		h.writeFromOutside(outsideWrites[0], first, h.fresh("outside"))
		h.progress.Load().touched[first] = time.Now()
		h.rest()
	case h.chance(0.2):
		release.config, _ = h.withNewImages(release.config, []string{last})
		h.use(release.config)
	}
	h.followWaves(h.again(release))
}

// failWave gives one resource a bad image, and applies twice.
func (h *history) failWave() {
	release, changed := h.newWaveRelease()
	name := pick(h.dice, changed[0], pick(h.dice, changed...))
	s := release.config[name]
	s.image = h.fresh(pick(h.dice, "crash:", "app:missing", "flaky:"))
	release.config = h.use(h.with(name, s))
	h.followWaves(pick(h.dice, release, h.killedInWaves(release)))
	h.followWaves(h.again(release))
}

// rollBackWave rolls back a service of the first wave that has one, during the release or after it was killed. Then it applies again.
func (h *history) rollBackWave() {
	c, changed := h.withNewImages(h.current(), h.current().services())
	release := command{name: h.fresh("apply "), config: h.use(c)}
	back := h.newRollback(changed[0], rollback.Options{})
	if h.racesAreSafe && h.chance(0.6) {
		back.delay = h.momentOfWaves()
		h.followWaves(release, back)
	} else {
		h.followWaves(h.killedInWaves(release))
		h.followWaves(back)
	}
	h.followWaves(h.again(release))
}

// promoteWaves deploys revisions without traffic, and promotes them.
func (h *history) promoteWaves() {
	c, _ := h.withNewImages(h.current(), h.current().services())
	release := command{name: h.fresh("apply "), config: h.use(c)}
	release.options.NoTraffic = true
	h.followWaves(release)
	promote := h.newPromotion(pick(h.dice, nil, nil, new(int32(100))))
	if h.chance(0.5) {
		h.followWaves(h.killedInWaves(promote))
		time.Sleep(pick(h.dice, 0, waveWait/2))
	}
	h.followWaves(h.again(promote))
}

// undoWaves kills a release, and undoes the part of it that was made.
func (h *history) undoWaves() {
	const invariant = "an undo moves exactly the last release"
	c, changed := h.withNewImages(h.current(), h.current().services())
	served := h.servingNames()
	h.followWaves(h.killedInWaves(command{name: h.fresh("apply "), config: h.use(c)}))
	if !slices.ContainsFunc(changed, func(name string) bool { return h.hasTemplate(c, name) }) {
		return
	}
	h.progress.Store(nil)
	if o := h.episode(h.newUndo())[0]; !o.succeeded() {
		h.violated("an undo works", "%s has failed", o.name)
	}
	if now := h.servingNames(); !maps.EqualFunc(now, served, slices.Equal) {
		h.violated(invariant, "the fleet serves %v, and not %v", now, served)
	}
}

// raceWaves starts a second apply of the same release while the first is under way.
func (h *history) raceWaves() {
	if !h.racesAreSafe {
		h.resumeWaves()
		return
	}
	release, _ := h.newWaveRelease()
	second := h.again(release)
	second.delay = pick(h.dice, h.moment(), h.momentOfWaves())
	h.followWaves(release, second)
}
