package meaning

import (
	"regexp"
	"slices"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
)

// An envList is the env vars of one container or sandbox.
type envList struct {
	path fieldpath.Path
	vars []*runpb.EnvVar
}

// EnvPatterns returns the path patterns of the kind's env var lists. A difference at exactly such a path is a change of order.
func EnvPatterns(k *kind.Kind) []fieldpath.Path {
	return []fieldpath.Path{k.ContainerPath(fieldpath.Any, "env"), sandboxEnvPath(k, fieldpath.Any)}
}

func sandboxEnvPath(k *kind.Kind, sandbox string) fieldpath.Path {
	return k.WorkloadPath("sandboxes", "templates", sandbox, "env")
}

func envLists(spec kind.Root) []envList {
	k, w := kind.Of(spec), kind.WorkloadOf(spec)
	var lists []envList
	for i, c := range w.GetContainers() {
		lists = append(lists, envList{k.ContainerPath(kind.Segment(c, i), "env"), c.GetEnv()})
	}
	for i, s := range w.GetSandboxes().GetTemplates() {
		lists = append(lists, envList{sandboxEnvPath(k, kind.Segment(s, i)), s.GetEnv()})
	}
	return lists
}

// diffEnvOrder returns a difference for each env var list whose new order changes how a $(NAME) reference expands.
// The difference's values are the affected names, in order. Align must have been called on live.
func diffEnvOrder(live, want kind.Root) []Difference {
	var diffs []Difference
	liveLists := envLists(live)
	for _, list := range envLists(want) {
		var liveVars []*runpb.EnvVar
		if i := slices.IndexFunc(liveLists, func(l envList) bool { return slices.Equal(l.path, list.path) }); i >= 0 {
			liveVars = liveLists[i].vars
		}
		moved := reordered(liveVars, list.vars)
		if len(moved) == 0 {
			continue
		}
		d := Difference{Path: list.path, After: ListValue(namesAmong(list.vars, moved))}
		if before := namesAmong(liveVars, moved); len(before) > 1 {
			d.Before = ListValue(before)
		}
		diffs = append(diffs, d)
	}
	return diffs
}

// variableReference matches $(NAME), or the $$ that escapes one.
var variableReference = regexp.MustCompile(`\$\$|\$\(([^)]+)\)`)

// reordered returns the names of the variables whose order has changed in a way that affects a reference.
// $(NAME) expands only if NAME is defined earlier in the list. If either variable is new, there is no previous order.
// The order is then compared with alphabetical order, which is how a plan lists variables.
func reordered(live, want []*runpb.EnvVar) map[string]bool {
	moved := map[string]bool{}
	was, now := positions(live), positions(want)
	for _, e := range want {
		user := e.GetName()
		for _, m := range variableReference.FindAllStringSubmatch(e.GetValue(), -1) {
			used := m[1]
			expanded := used < user
			if was[used] > 0 && was[user] > 0 {
				expanded = was[used] < was[user]
			}
			expands := now[used] < now[user]
			if now[used] > 0 && expands != expanded {
				moved[used], moved[user] = true, true
			}
		}
	}
	return moved
}

// positions maps each name to its position. Positions start at 1, so that 0 means the name is missing.
func positions(vars []*runpb.EnvVar) map[string]int {
	at := make(map[string]int, len(vars))
	for i, e := range vars {
		at[e.GetName()] = i + 1
	}
	return at
}

func namesAmong(vars []*runpb.EnvVar, wanted map[string]bool) []string {
	var names []string
	for _, e := range vars {
		if wanted[e.GetName()] {
			names = append(names, e.GetName())
		}
	}
	return names
}
