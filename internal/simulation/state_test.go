package simulation

import (
	"cmp"
	"path"
	"slices"

	"cloud.google.com/go/run/apiv2/runpb"
)

// A snapshot is the state of the services at rest, by name.
type snapshot struct {
	services    map[string]*runpb.Service
	revisions   map[string]int
	serving     map[string][]*runpb.Revision
	access      map[string]access
	grantsInUse map[string][]string
}

func (h *history) snapshot() snapshot {
	s := snapshot{map[string]*runpb.Service{}, map[string]int{}, map[string][]*runpb.Revision{}, map[string]access{}, map[string][]string{}}
	for name := range homes {
		s.services[name] = h.cloud.Service(resource(name))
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

// envOf gives the env vars of the first container.
func envOf(containers []*runpb.Container) map[string]string {
	env := map[string]string{}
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
		if template := w.cloud.Service(resource(caller)).GetTemplate(); template != nil && envOf(template.GetContainers())["URL_"+name] != "" {
			members = append(members, "serviceAccount:"+template.GetServiceAccount())
		}
		for _, r := range w.routed(resource(caller), func(*runpb.TrafficTargetStatus) bool { return true }) {
			if envOf(r.GetContainers())["URL_"+name] != "" {
				members = append(members, "serviceAccount:"+r.GetServiceAccount())
			}
		}
	}
	return members
}
