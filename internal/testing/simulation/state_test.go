package simulation

import (
	"cmp"
	"path"
	"slices"

	"cloud.google.com/go/run/apiv2/runpb"
)

// A snapshot is the state of the fleet at rest, by name.
type snapshot struct {
	roots       map[string]root
	templates   map[string]map[string]string
	revisions   map[string]int
	serving     map[string][]*runpb.Revision
	access      map[string]access
	grantsInUse map[string][]string
	// senders holds the schedules and the subscriptions, by full name.
	senders   map[string]sender
	schedules []string
	runs      int
	// seenToSucceed is the uid that the migration had when an apply last called it fine.
	seenToSucceed string
}

// A root is a live service, job or pool. It holds a nil pointer if there is none.
type root interface {
	GetUid() string
	GetLabels() map[string]string
	GetAnnotations() map[string]string
	GetTerminalCondition() *runpb.Condition
}

func (w *world) root(name string) root {
	switch {
	case isJob(name):
		return w.cloud.Job(resource(name))
	case name == pool:
		return w.cloud.Pool(resource(name))
	}
	return w.cloud.Service(resource(name))
}

func (w *world) record(name string) string { return w.root(name).GetAnnotations()["runcue-owned"] }

// A workload is a template or a revision of any kind.
type workload interface {
	GetContainers() []*runpb.Container
	GetServiceAccount() string
}

func (w *world) template(name string) workload {
	switch {
	case isJob(name):
		return w.cloud.Job(resource(name)).GetTemplate().GetTemplate()
	case name == pool:
		return w.cloud.Pool(resource(name)).GetTemplate()
	}
	return w.cloud.Service(resource(name)).GetTemplate()
}

func (h *history) snapshot() snapshot {
	s := snapshot{
		roots: map[string]root{}, revisions: map[string]int{}, serving: map[string][]*runpb.Revision{},
		access: map[string]access{}, grantsInUse: map[string][]string{}, senders: h.senders(), runs: len(h.noteRuns()),
		schedules: h.cloud.ScheduleNames(), templates: map[string]map[string]string{}, seenToSucceed: h.runs.seenToSucceed,
	}
	for _, name := range h.roster {
		s.roots[name] = h.root(name)
		if s.roots[name].GetUid() != "" {
			s.templates[name] = settings(h.template(name))
		}
		s.revisions[name] = len(h.cloud.Revisions(resource(name)))
		s.serving[name] = h.serving(name)
		s.access[name] = h.accessOf(name)
		s.grantsInUse[name] = h.grantsInUse(name)
	}
	return s
}

func isReady(r *runpb.Revision) bool {
	return r.GetConditions()[0].GetState() == runpb.Condition_CONDITION_SUCCEEDED
}

// routed returns the revisions of a service whose traffic status passes the test.
func (w *world) routed(fullName string, test func(*runpb.TrafficTargetStatus) bool) []*runpb.Revision {
	live := w.cloud.Service(fullName)
	return slices.DeleteFunc(w.cloud.Revisions(fullName), func(r *runpb.Revision) bool {
		return !slices.ContainsFunc(live.GetTrafficStatuses(), func(s *runpb.TrafficTargetStatus) bool {
			return test(s) && path.Base(r.GetName()) == cmp.Or(s.GetRevision(), path.Base(live.GetLatestReadyRevision()))
		})
	})
}

// serving returns the revisions that have a share of the traffic.
func (w *world) serving(name string) []*runpb.Revision {
	return w.routed(resource(name), func(s *runpb.TrafficTargetStatus) bool { return s.GetPercent() > 0 })
}

// running returns a job's template, or else the revisions that have a share or a tag.
func (w *world) running(name string) []workload {
	if isJob(name) {
		return []workload{w.template(name)}
	}
	var all []workload
	for _, r := range w.routed(resource(name), func(*runpb.TrafficTargetStatus) bool { return true }) {
		all = append(all, r)
	}
	for _, r := range w.cloud.Revisions(resource(name)) {
		hasShare := func(s *runpb.InstanceSplitStatus) bool { return s.GetRevision() == path.Base(r.GetName()) }
		if slices.ContainsFunc(w.cloud.Pool(resource(name)).GetInstanceSplitStatuses(), hasShare) {
			all = append(all, r)
		}
	}
	return all
}

// envOf gives the env vars of the first container.
func envOf(containers []*runpb.Container) map[string]string {
	env := map[string]string{}
	if len(containers) == 0 {
		return env
	}
	for _, v := range containers[0].GetEnv() {
		env[v.GetName()] = v.GetValue()
	}
	return env
}

// callersOf returns the member of each of the fleet's templates, and of each
// revision with a share or a tag, that holds the service's URL.
func (w *world) callersOf(name string) []string {
	var members []string
	for caller := range homes {
		for _, r := range append(w.running(caller), w.template(caller)) {
			if envOf(r.GetContainers())["URL_"+name] != "" {
				members = append(members, "serviceAccount:"+r.GetServiceAccount())
			}
		}
	}
	return members
}
