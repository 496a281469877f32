package meaning

import (
	"cmp"
	"iter"
	"slices"

	"cloud.google.com/go/run/apiv2/runpb"
	api "google.golang.org/genproto/googleapis/api"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
)

// A Difference is one value that differs.
type Difference struct {
	Path          fieldpath.Path
	Before, After Value
}

// Diff returns what would change if want were written over live. Paths use the container names of want.
// If a value reverts to a fixed default, the difference shows that default.
func Diff(live, want kind.Root, s Scope) []Difference {
	live, want = Spec(live), Spec(want)
	k, from, to := kind.Of(want), kind.WorkloadOf(live), kind.WorkloadOf(want)
	Align(from, to)
	inheritDerived(to, from)
	rerouted := DiffTraffic(k, takeTraffic(live), takeTraffic(want))
	newCPUIdle := cpuIdleOfNewContainers(k, from, to)

	diffs := s.diffLeaves(comparableLeaves(live), comparableLeaves(want))
	diffs = withoutUnpairedCPUIdle(diffs, k, from, to)
	return sorted(slices.Concat(diffs, newCPUIdle, diffEnvOrder(live, want), rerouted))
}

func (s Scope) diffLeaves(before, after []leaf) []Difference {
	unpaired := make(map[string]leaf, len(before))
	for _, l := range before {
		unpaired[l.path.String()] = l
	}
	var diffs []Difference
	for _, l := range after {
		key := l.path.String()
		if old := unpaired[key]; !s.same(l, old.value, l.value) {
			diffs = append(diffs, Difference{l.path, old.typed(), l.typed()})
		}
		delete(unpaired, key)
	}
	for _, l := range unpaired {
		if !s.same(l, l.value, protoreflect.Value{}) {
			diffs = append(diffs, Difference{Path: l.path, Before: l.typed()})
		}
	}
	return diffs
}

// Contents returns every value that spec declares, as differences from an absent resource.
// It includes each explicit false, and each cpuIdle that is false because it was omitted.
func Contents(spec kind.Root) []Difference {
	spec = Spec(spec)
	k := kind.Of(spec)
	diffs := slices.Concat(impliedCPUIdle(k, kind.WorkloadOf(spec)), diffEnvOrder(k.Absent(), spec))
	if targets := takeTraffic(spec); len(targets) > 0 {
		diffs = append(diffs, Difference{Path: k.SplitPath(), After: trafficValue(k, targets)})
	}
	for _, l := range leaves(nil, nil, spec.ProtoReflect()) {
		diffs = append(diffs, Difference{Path: l.path, After: l.typed()})
	}
	return sorted(diffs)
}

// Texts yields each user-declared string value in the resource, with its path. It skips lists of strings.
// It is much cheaper than Contents.
func Texts(r kind.Root) iter.Seq2[fieldpath.Path, string] {
	return func(yield func(fieldpath.Path, string) bool) {
		for _, l := range leaves(nil, nil, r.ProtoReflect()) {
			isMetadata := l.field.Name() == "name" && len(l.path) == 1 || l.field.IsMap() && isMetadataKey(l.path[len(l.path)-1])
			if text := l.text(); text != "" && !isMetadata && !yield(l.path, text) {
				return
			}
		}
	}
}

func sorted(diffs []Difference) []Difference {
	slices.SortFunc(diffs, func(a, b Difference) int { return slices.Compare(a.Path, b.Path) })
	return diffs
}

// comparableLeaves fills in the defaults of spec, and flattens it.
func comparableLeaves(spec kind.Root) []leaf {
	fillDefaults(spec)
	clearFalse(spec.ProtoReflect())
	for _, c := range kind.WorkloadOf(spec).GetContainers() {
		slices.SortFunc(c.GetVolumeMounts(), func(a, b *runpb.VolumeMount) int {
			return cmp.Compare(a.GetMountPath(), b.GetMountPath())
		})
	}
	return leaves(nil, nil, spec.ProtoReflect())
}

// equivalences maps the string fields whose values can be written in several ways to a function that compares them.
// The key is the field's name in any message. An absent value is passed as "".
var equivalences = map[protoreflect.Name]func(s Scope, a, b string) bool{
	"limits":          func(_ Scope, a, b string) bool { return sameQuantity(a, b) },
	"size_limit":      func(_ Scope, a, b string) bool { return sameQuantity(a, b) },
	"service_account": Scope.sameAccount,
	"secret":          Scope.sameSecret,
	"connector":       Scope.sameConnector,
}

// unordered is the set of string list fields whose order does not matter.
var unordered = map[protoreflect.FullName]bool{
	"google.cloud.run.v2.CloudSqlInstance.instances": true,
	"google.cloud.run.v2.Container.depends_on":       true,
}

// same compares two values of the leaf's field, either of which may be absent.
func (s Scope) same(l leaf, live, want protoreflect.Value) bool {
	if same, ok := equivalences[l.field.Name()]; ok && !isMessageField(l.field) && !inBuild(l.field) {
		a, _ := live.Interface().(string)
		b, _ := want.Interface().(string)
		return same(s, a, b)
	}
	switch {
	case !live.IsValid() || !want.IsValid():
		return false
	case unordered[l.field.FullName()]:
		return slices.Equal(slices.Sorted(slices.Values(texts(live.List()))), slices.Sorted(slices.Values(texts(want.List()))))
	case l.field.Name() == "launch_stage":
		return covers(api.LaunchStage(want.Enum()), api.LaunchStage(live.Enum()))
	case l.field.Name() == "env":
		a, _ := live.Message().Interface().(*runpb.EnvVar)
		b, _ := want.Message().Interface().(*runpb.EnvVar)
		x, y := a.GetValueSource().GetSecretKeyRef(), b.GetValueSource().GetSecretKeyRef()
		return a.GetValue() == b.GetValue() && s.sameSecret(x.GetSecret(), y.GetSecret()) && x.GetVersion() == y.GetVersion()
	}
	return live.Equal(want)
}

// inBuild reports whether the field belongs to BuildConfig.
// A build's service account is a resource name, which can be written in only one way.
func inBuild(fd protoreflect.FieldDescriptor) bool { return fd.Parent().Name() == "BuildConfig" }

// covers reports whether the declared launch stage allows the features of the needed stage.
// The server returns the stage that the features in use need, not the stage that was sent.
func covers(declared, needed api.LaunchStage) bool {
	stages := []api.LaunchStage{api.LaunchStage_GA, api.LaunchStage_BETA, api.LaunchStage_ALPHA}
	d, n := slices.Index(stages, declared), slices.Index(stages, needed)
	return declared == needed || n >= 0 && d > n
}
