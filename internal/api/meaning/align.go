package meaning

import (
	"slices"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/kind"
)

// Align renames each container of live to the path segment of its counterpart
// in want, so that one path names the same container in both.
//
// Containers are first matched by name. Next, the two ingress containers are matched. An unnamed container in want is
// then matched to a live container with the same image, because the server or the console may have named it. The
// remaining unnamed containers are matched in order.
//
// Align returns a map from each new name to the old name.
func Align(live, want kind.Workload) map[string]string {
	spare := slices.Clone(live.GetContainers())
	pairs := map[int]*runpb.Container{}
	for _, match := range []func(l, w *runpb.Container) bool{
		func(l, w *runpb.Container) bool { return w.GetName() != "" && l.GetName() == w.GetName() },
		func(l, w *runpb.Container) bool { return l == kind.Ingress(live) && w == kind.Ingress(want) },
		func(l, w *runpb.Container) bool { return w.GetName() == "" && l.GetImage() == w.GetImage() },
		func(l, w *runpb.Container) bool { return l.GetName() == "" && w.GetName() == "" },
	} {
		for i, w := range want.GetContainers() {
			j := slices.IndexFunc(spare, func(l *runpb.Container) bool { return match(l, w) })
			if pairs[i] == nil && j >= 0 {
				pairs[i] = spare[j]
				spare = slices.Delete(spare, j, j+1)
			}
		}
	}

	renamed, former := map[string]string{}, map[string]string{}
	for i, l := range pairs {
		name := kind.Segment(want.GetContainers()[i], i)
		renamed[l.GetName()], former[name] = name, l.GetName()
		l.Name = name
	}
	for _, c := range live.GetContainers() {
		for i, old := range c.GetDependsOn() {
			if name, ok := renamed[old]; ok {
				c.DependsOn[i] = name
			}
		}
	}
	return former
}
