package emulator

import (
	"fmt"
	"maps"
	"slices"
	"time"
)

const (
	defaultLoad    = 100 // requests a second for each service
	defaultLatency = 50 * time.Millisecond
)

// load holds the settings for the simulated requests that services receive.
type load struct {
	perSecond    map[string]float64       // by the ID of a service
	errorPercent map[string]float64       // by substring of the image name
	latency      map[string]time.Duration // by substring of the image name
	lag          time.Duration
}

func newLoad() load {
	return load{
		perSecond:    map[string]float64{},
		errorPercent: map[string]float64{"flaky": 20},
		latency:      map[string]time.Duration{"slow": 2 * time.Second},
	}
}

// A loadProfile is the request rate, error rate and latency of a revision.
type loadProfile struct {
	perSecond, errorPercent float64
	latency                 time.Duration
}

// A flow is a period in which a revision has a constant loadProfile. It lasts from start until the
// revision's next flow starts.
type flow struct {
	loadProfile
	start time.Time
}

// A request is an individual request, counted in addition to the flows.
type request struct {
	at      time.Time
	failed  bool
	latency time.Duration
}

// A tally counts requests that have the same status and latency.
type tally struct {
	failed  bool
	latency time.Duration
	count   int64
}

// SetLoad sets the request rate of the services with the given ID from now on.
func (e *Emulator) SetLoad(id string, perSecond float64) {
	e.changeLoad(func() { e.load.perSecond[id] = perSecond })
}

// SetErrors sets the percentage of requests that fail with a 500 from now on, for images whose name contains part. An
// empty part matches all images. If several settings match an image, the highest applies.
func (e *Emulator) SetErrors(part string, percent float64) {
	e.changeLoad(func() { e.load.errorPercent[part] = percent })
}

// SetLatency is like SetErrors, but sets the request latency.
func (e *Emulator) SetLatency(part string, latency time.Duration) {
	e.changeLoad(func() { e.load.latency[part] = latency })
}

// SetLag sets how old a request must be before the metrics show it.
func (e *Emulator) SetLag(lag time.Duration) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.load.lag = lag
}

// AddError records one request that failed with a 500, at the current time, for the named service's newest revision.
func (e *Emulator) AddError(name string) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	r, err := e.find(services, name)
	if err != nil {
		return fmt.Errorf("there is no service %s", name)
	}
	e.addRequest(r.latestRevision(), true)
	return nil
}

func (e *Emulator) addRequest(rev *revision, failed bool) {
	rev.requests = append(rev.requests, request{at: time.Now(), failed: failed, latency: e.latencyOf(rev)})
}

func (e *Emulator) changeLoad(change func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	change()
	for _, s := range e.allServices() {
		s.updateFlows(time.Now())
	}
}

// allServices returns the controllers of all services, sorted by full name.
func (e *Emulator) allServices() []*service {
	var all []*service
	for _, name := range slices.Sorted(maps.Keys(e.resources)) {
		if s, ok := e.resources[name].controller.(*service); ok {
			all = append(all, s)
		}
	}
	return all
}

// updateFlows starts a new flow for each revision whose loadProfile has changed.
func (s *service) updateFlows(now time.Time) {
	e := s.emulator
	perSecond, ok := e.load.perSecond[s.resource.address.id]
	if !ok {
		perSecond = defaultLoad
	}
	shares := map[*revision]int32{}
	for _, r := range s.routes {
		shares[r.revision] += r.percent
	}
	for _, rev := range s.resource.revisions {
		var current, next loadProfile
		if len(rev.flows) > 0 {
			current = rev.flows[len(rev.flows)-1].loadProfile
		}
		if shares[rev] > 0 {
			errorPercent, _ := highest(e.images, e.load.errorPercent, rev)
			next = loadProfile{perSecond * float64(shares[rev]) / 100, errorPercent, e.latencyOf(rev)}
		}
		if next != current {
			rev.flows = append(rev.flows, flow{next, now})
		}
	}
}

func (e *Emulator) latencyOf(rev *revision) time.Duration {
	if latency, found := highest(e.images, e.load.latency, rev); found {
		return latency
	}
	return defaultLatency
}

// highest returns the highest value in byPart whose key is a substring of one of the revision's image names.
func highest[T float64 | time.Duration](im images, byPart map[string]T, rev *revision) (value T, found bool) {
	for part, candidate := range byPart {
		for _, c := range rev.template.GetContainers() {
			if im.matches(c.GetImage(), part) {
				value, found = max(value, candidate), true
			}
		}
	}
	return value, found
}

// by returns how many requests the flow has received by time t, and how many of them failed.
func (f flow) by(t time.Time) (requests, errors int64) {
	const slack = 1e-6 // keeps floating-point error from rounding a whole number down
	requests = int64(max(t.Sub(f.start).Seconds(), 0)*f.perSecond + slack)
	return requests, int64(float64(requests)*f.errorPercent/100 + slack)
}

// answered counts the requests that the revision answered after from, and no later than to.
func (rev *revision) answered(from, to time.Time) []tally {
	var tallies []tally
	for i, f := range rev.flows {
		end := to
		if i+1 < len(rev.flows) {
			end = earlier(to, rev.flows[i+1].start)
		}
		requestsBefore, errorsBefore := f.by(earlier(from, end))
		requests, errors := f.by(end)
		requests, errors = requests-requestsBefore, errors-errorsBefore
		tallies = append(tallies, tally{false, f.latency, requests - errors}, tally{true, f.latency, errors})
	}
	for _, r := range rev.requests {
		if r.at.After(from) && !r.at.After(to) {
			tallies = append(tallies, tally{r.failed, r.latency, 1})
		}
	}
	return slices.DeleteFunc(tallies, func(t tally) bool { return t.count == 0 })
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}
