package meaning

import (
	"cmp"
	"encoding/json"
	"slices"

	"cloud.google.com/go/run/apiv2/runpb"
	api "google.golang.org/genproto/googleapis/api"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/runcue/runcue/internal/fieldpath"
)

// A Difference is one value that differs. Before and After are the API's JSON
// values, and nil where there is none.
type Difference struct {
	Path          fieldpath.Path
	Before, After json.RawMessage
}

// Equal reports whether two services mean the same.
func Equal(a, b *runpb.Service, s Scope) bool {
	return len(Diff(a, b, s)) == 0 && len(Diff(b, a, s)) == 0
}

// Diff returns what would change if want were written over live. Containers go
// by want's names. Where a value falls back to a fixed default, that is shown.
func Diff(live, want *runpb.Service, s Scope) []Difference {
	live, want = Spec(live), Spec(want)
	Align(live.GetTemplate(), want.GetTemplate())
	inheritDerived(want.GetTemplate(), live.GetTemplate())
	from, to, rerouted := diffTraffic(live.GetTraffic(), want.GetTraffic())

	cpuIdle := cpuIdleOfNewContainers(live.GetTemplate(), want.GetTemplate())

	before, after := comparableLeaves(live), comparableLeaves(want)
	unpaired := make(map[string]leaf, len(before))
	for _, l := range before {
		unpaired[l.path.String()] = l
	}
	var diffs []Difference
	for _, l := range after {
		key := l.path.String()
		if old := unpaired[key]; !s.same(l, old.value, l.value) {
			diffs = append(diffs, Difference{l.path, old.json(), l.json()})
		}
		delete(unpaired, key)
	}
	for _, l := range before {
		if _, gone := unpaired[l.path.String()]; gone && !s.same(l, l.value, protoreflect.Value{}) {
			diffs = append(diffs, Difference{l.path, l.json(), nil})
		}
	}
	// cpuIdle is the whole instance's, so a container that comes or goes changes it only by disagreeing.
	diffs = slices.DeleteFunc(diffs, func(x Difference) bool {
		return cpuIdlePath.Matches(x.Path) &&
			(Container(live.GetTemplate(), x.Path[2]) == nil || Container(want.GetTemplate(), x.Path[2]) == nil)
	})
	diffs = slices.Concat(diffs, cpuIdle, diffEnvOrder(live.GetTemplate(), want.GetTemplate()))
	if rerouted {
		diffs = append(diffs, Difference{fieldpath.Path{"traffic"}, encodeTraffic(from), encodeTraffic(to)})
	}
	return sorted(diffs)
}

var cpuIdlePath = fieldpath.Of("template.containers.*.resources.cpuIdle")

// cpuIdleOfNewContainers returns the cpuIdle that each container which live lacks is sent
// with, unless all live containers have the same. Live must be aligned.
func cpuIdleOfNewContainers(live, want *runpb.RevisionTemplate) []Difference {
	var diffs []Difference
	for i, c := range want.GetContainers() {
		disagrees := slices.ContainsFunc(live.GetContainers(), func(l *runpb.Container) bool { return isIdle(l) != isIdle(c) })
		if c.GetResources() != nil && Container(live, segment(c, i)) == nil && disagrees {
			diffs = append(diffs, cpuIdleOf(c, i))
		}
	}
	return diffs
}

// isIdle gives a container's cpuIdle, which is true without resources and false if they leave it out.
func isIdle(c *runpb.Container) bool { return c.GetResources() == nil || c.GetResources().GetCpuIdle() }

func cpuIdleOf(c *runpb.Container, index int) Difference {
	return Difference{Path: fieldpath.Path{"template", "containers", segment(c, index), "resources", "cpuIdle"}, After: encode(isIdle(c))}
}

// Contents returns every value that svc declares, as differences from nothing. That
// includes each false that is sent, and a cpuIdle that is false by being left out.
func Contents(svc *runpb.Service) []Difference {
	svc = Spec(svc)
	var diffs []Difference
	if len(svc.GetTraffic()) > 0 {
		diffs = append(diffs, Difference{Path: fieldpath.Path{"traffic"}, After: encodeTraffic(svc.GetTraffic())})
		svc.Traffic = nil
	}
	for _, l := range leaves(nil, nil, svc.ProtoReflect()) {
		diffs = append(diffs, Difference{Path: l.path, After: l.json()})
	}
	for i, c := range svc.GetTemplate().GetContainers() {
		if !isIdle(c) {
			diffs = append(diffs, cpuIdleOf(c, i))
		}
	}
	return sorted(append(diffs, diffEnvOrder(nil, svc.GetTemplate())...))
}

func sorted(diffs []Difference) []Difference {
	slices.SortFunc(diffs, func(a, b Difference) int { return slices.Compare(a.Path, b.Path) })
	return diffs
}

// comparableLeaves flattens all but the traffic, with defaults filled in. It modifies svc.
func comparableLeaves(svc *runpb.Service) []leaf {
	fillDefaults(svc)
	svc.Traffic = nil
	clearFalse(svc.ProtoReflect())
	for _, c := range svc.GetTemplate().GetContainers() {
		slices.SortFunc(c.GetVolumeMounts(), func(a, b *runpb.VolumeMount) int {
			return cmp.Compare(a.GetMountPath(), b.GetMountPath())
		})
	}
	return leaves(nil, nil, svc.ProtoReflect())
}

func encodeTraffic(traffic []*runpb.TrafficTarget) json.RawMessage {
	targets := make([]json.RawMessage, len(traffic))
	for i, t := range traffic {
		targets[i] = encodeMessage(t)
	}
	return encode(targets)
}

// spellings lists the text fields that have several spellings of one meaning.
// An absent value is given as "".
var spellings = map[protoreflect.FullName]func(s Scope, a, b string) bool{
	"google.cloud.run.v2.ResourceRequirements.limits":      func(_ Scope, a, b string) bool { return sameQuantity(a, b) },
	"google.cloud.run.v2.EmptyDirVolumeSource.size_limit":  func(_ Scope, a, b string) bool { return sameQuantity(a, b) },
	"google.cloud.run.v2.RevisionTemplate.service_account": Scope.sameAccount,
	"google.cloud.run.v2.SecretVolumeSource.secret":        Scope.sameSecret,
	"google.cloud.run.v2.VpcAccess.connector":              Scope.sameConnector,
}

// unordered lists the lists of text whose order means nothing.
var unordered = map[protoreflect.FullName]bool{
	"google.cloud.run.v2.CloudSqlInstance.instances": true,
	"google.cloud.run.v2.Container.depends_on":       true,
}

// same compares two values of the leaf's field, either of which may be absent.
func (s Scope) same(l leaf, live, want protoreflect.Value) bool {
	if same, ok := spellings[l.field.FullName()]; ok {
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

// covers reports whether a declared stage allows for a needed one. The server
// reads back the stage that the features in use need, not the one it was sent.
func covers(declared, needed api.LaunchStage) bool {
	stages := []api.LaunchStage{api.LaunchStage_GA, api.LaunchStage_BETA, api.LaunchStage_ALPHA}
	d, n := slices.Index(stages, declared), slices.Index(stages, needed)
	return declared == needed || n >= 0 && d > n
}
