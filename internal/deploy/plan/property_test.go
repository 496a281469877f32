package plan_test

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/config/graph"
	"github.com/runcue/runcue/internal/deploy/apply"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/diag"
	"github.com/runcue/runcue/internal/emulator"
	"github.com/runcue/runcue/internal/google/cloudrun"
	"github.com/runcue/runcue/internal/google/transport"
)

var address = addr.Address{
	ID:     addr.ID{Kind: kind.Service, Location: addr.Location{Project: "p", Region: "europe-west1"}, Name: "web"},
	Number: emulator.DefaultProjectNumber,
}

// planFor plans one service against a live one, which may be nil.
func planFor(s *fleet.Resource, live *runpb.Service) *plan.Plan {
	f := &fleet.Fleet{Resources: []*fleet.Resource{s}}
	in := plan.Input{Fleet: f, Graph: graph.Build(f), Selected: f.Keys()}
	in.Live.Resources = map[addr.ID]kind.Root{s.ID: live}
	return plan.Make(in)
}

// A world is an emulator with Google's client in front of it.
type world struct {
	*testing.T
	*emulator.Emulator
	client *cloudrun.Client
}

func newWorld(t *testing.T, switches emulator.Switches) world {
	e := emulator.New(emulator.Config{SkipValidation: true, Switches: switches})
	t.Cleanup(e.Close)
	at, err := e.Start()
	if err != nil {
		t.Fatal(err)
	}
	client, err := cloudrun.Dial(t.Context(), transport.Options{Endpoint: "grpc://" + at})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return world{t, e, client}
}

func (w world) live() *runpb.Service { return w.Service(address.FullName()) }

func (w world) apply(s *fleet.Resource) *plan.Step {
	w.Helper()
	p := planFor(s, w.live())
	results := apply.Run(w.Context(), w.client, p, apply.Options{Parallelism: 1, Timeout: time.Minute})
	if len(results) != 1 || !results[0].OK() {
		w.Fatalf("apply: %+v %v", results, p.Diagnostics)
	}
	return p.Steps[0]
}

// edit writes as another tool would: some fields from a random service, and its own labels, tag and marks.
func (w world) edit(g *generator, round int) {
	svc, other := w.live(), g.service()
	for _, pair := range [][2]proto.Message{{svc, other}, {svc.Template, other.Template}} {
		to, from := pair[0].ProtoReflect(), pair[1].ProtoReflect()
		for _, f := range kind.Fields(to.Descriptor()) {
			if from.Has(f.FieldDescriptor) && !f.IsMap() && f.Name() != "template" && g.IntN(4) == 0 {
				to.Set(f.FieldDescriptor, from.Get(f.FieldDescriptor))
			}
		}
	}
	mark := fmt.Sprint("foreign-", round)
	if set := pick(g, &svc.Labels, &svc.Annotations, &svc.Template.Labels, &svc.Template.Annotations); *set == nil {
		*set = map[string]string{mark: "x"}
	} else {
		(*set)[mark] = "x"
	}
	svc.Traffic = append(svc.Traffic, traffic.Target(pick(g, traffic.Latest, addr.ShortName(svc.LatestReadyRevision)), 0, mark))
	svc.Client, svc.Template.Client, svc.Template.Revision = "gcloud", "gcloud", pick(g, "", "web-"+mark)
	if err := w.Put(svc); err != nil {
		w.Fatal(err)
	}
	w.FinishRollouts()
}

var (
	// rewritten matches the declared values that the server does not read back as sent.
	rewritten = regexp.MustCompile(`^/launchStage$|/inlinedSource/|/serving/name$|^/traffic/|^/scaling/scalingMode$|/dependsOn$`)
	// protective matches what stays unless runcue has declared it.
	protective = regexp.MustCompile(`^/(ingress|iapEnabled|defaultUriDisabled|binaryAuthorization|buildConfig|` +
		`template/(serviceAccount|vpcAccess|encryptionKey))(/|$)`)
)

func TestApplyAmongOutsideEdits(t *testing.T) {
	drawn := map[protoreflect.FullName]bool{}
	for seed := range uint64(80) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			// The switch that is left out makes every masked update fail, and the other makes waiting slow.
			w := newWorld(t, []emulator.Switches{0, emulator.AllSwitches &^ emulator.MaskedRevisionConflict &^ emulator.NoWaitOperation}[seed%2])
			g := newGenerator(seed, []float64{0.15, 0.5}[seed/2%2], drawn)
			s := &fleet.Resource{Key: "web", Address: address}
			everDeclared := map[string]bool{}
			for round := range 6 {
				if round == 0 || g.IntN(3) > 0 {
					written := g.service()
					s.Written = written
					written.Traffic = pick(g, nil, traffic.AllToLatest(), []*runpb.TrafficTarget{traffic.Target(traffic.Latest, 100, "ours")})
					s.Unmanaged = pick(g, nil, fieldpath.Set{fieldpath.Of("template.containers.*.image")}, fieldpath.Set{fieldpath.Of("description")})
				}
				if round > 0 && g.IntN(4) > 0 {
					w.edit(g, round)
				}
				w.applyAndCheck(s, everDeclared)
			}
		})
	}
	for _, f := range writable(kind.Service.Descriptor()) {
		if !drawn[f.FullName()] {
			t.Errorf("no service had %s", f.FullName())
		}
	}
}

func (w world) applyAndCheck(s *fleet.Resource, everDeclared map[string]bool) {
	before, revisions := w.live(), len(w.Revisions(address.FullName()))
	w.SetHook(w.checkUpdate)
	step := w.apply(s)

	if next := planFor(s, w.live()).Steps[0]; next.Action != plan.None {
		w.Fatalf("the next plan is to %s %v", next.Action, changes(next))
	}
	w.checkValues(s, before, everDeclared)
	w.checkTags(kind.AsService(s.Written), before)

	made := len(w.Revisions(address.FullName())) - revisions
	uncertain := slices.ContainsFunc(step.Warnings, func(text string) bool { return strings.Contains(text, "no revision results") })
	if planned := map[bool]int{true: 1}[step.NewRevision]; made != planned && (!uncertain || made != 0) {
		w.Errorf("%d revisions were made and %d planned, for %v", made, planned, changes(step))
	}
}

// checkValues makes sure that what is declared is live, and that what is not runcue's has stayed.
func (w world) checkValues(s *fleet.Resource, before *runpb.Service, everDeclared map[string]bool) {
	written, is := kind.AsService(s.Written), values(w.live())
	unmanaged := func(path string) bool {
		if before == nil || len(s.Unmanaged) == 0 || strings.Contains(path, "sandboxes") {
			return false
		}
		return strings.HasSuffix(path, "/"+s.Unmanaged[0][len(s.Unmanaged[0])-1])
	}
	// An empty message is a declaration too.
	everDeclared["/buildConfig"] = everDeclared["/buildConfig"] || written.GetBuildConfig() != nil
	everDeclared["/template/vpcAccess"] = everDeclared["/template/vpcAccess"] || written.GetTemplate().GetVpcAccess() != nil
	for path, want := range values(written) {
		everDeclared[strings.TrimSuffix(protective.FindString(path), "/")] = true
		if is[path] != want && !unmanaged(path) && !rewritten.MatchString(path) {
			w.Errorf("%s is %q, but %q is declared", path, is[path], want)
		}
	}
	sameContainers := len(before.GetTemplate().GetContainers()) == 1 && len(written.GetTemplate().GetContainers()) == 1
	for path, want := range values(before) {
		field := protective.FindString(path)
		keep := strings.Contains(path, "foreign-") || field != "" && !everDeclared[strings.TrimSuffix(field, "/")] ||
			unmanaged(path) && (sameContainers || path == "/description")
		if keep && is[path] != want {
			w.Errorf("%s was %q and is %q, but is not runcue's", path, want, is[path])
		}
	}
}

func (w world) checkTags(written, before *runpb.Service) {
	tags := traffic.Wanted(w.live()).Tags
	for tag, was := range traffic.Wanted(before).Tags {
		if is, kept := tags[tag]; strings.HasPrefix(tag, "foreign-") && (!kept || is != was) {
			w.Errorf("tag %s was lost or moved", tag)
		}
	}
	_, live := tags["ours"]
	_, declared := traffic.Wanted(written).Tags["ours"]
	if live != declared {
		w.Errorf("the tag is live: %v, and declared: %v", live, declared)
	}
}

// checkUpdate makes sure that an update rests on the version that is live, and names no revision.
func (w world) checkUpdate(_ context.Context, call emulator.Call) error {
	if update, ok := call.Request.(*runpb.UpdateServiceRequest); ok {
		mask := update.GetUpdateMask().GetPaths()
		if update.GetService().GetTemplate().GetRevision() != "" || update.GetService().GetEtag() != w.live().GetEtag() ||
			mask != nil && (!slices.Contains(mask, "etag") || slices.Contains(mask, "template")) {
			w.Errorf("unsafe request: %v", update)
		}
	}
	return nil
}

func changes(step *plan.Step) []string {
	var lines []string
	for _, c := range step.Changes {
		before, after := c.Values(true)
		lines = append(lines, fmt.Sprintf("%s: %s -> %s", c.Path, before, after))
	}
	return lines
}

// TestEveryFieldCounts shows that comparing by meaning hides nothing.
func TestEveryFieldCounts(t *testing.T) {
	// The server reads back the stage that is needed, and the container with the port is matched whatever its name.
	noChange := regexp.MustCompile(`^/launchStage$|^/template/containers/serving/name$`)
	tried := map[protoreflect.FullName]bool{}
	for seed := range uint64(8) {
		w, g := newWorld(t, 0), newGenerator(seed, 1, map[protoreflect.FullName]bool{})
		original := g.service()
		s := &fleet.Resource{Key: "web", Address: address, Written: original, Source: nowhere{}}
		original.Traffic = []*runpb.TrafficTarget{traffic.Target(traffic.Latest, 100, "ours")}
		w.apply(s)
		original.Traffic = append(original.Traffic, traffic.Target(addr.ShortName(w.live().GetLatestReadyRevision()), 0, "first"))
		w.apply(s)
		live := w.live()

		for path := range values(original) {
			changed := *s
			changed.Written = proto.CloneOf(original)
			m := changed.Written.ProtoReflect()
			eachValue(m, "", func(at string, in protoreflect.Message, fd protoreflect.FieldDescriptor, v protoreflect.Value) {
				if at == path {
					tried[fd.FullName()] = true
					changed.Zeros = alter(g, in, fd, v, path)
				}
			})
			// A target's type says no more than whether it has a revision.
			if noChange.MatchString(path) || strings.HasSuffix(path, "/type") {
				continue
			}
			// A revision that has not been read makes the engine read it, and plan again.
			if p := planFor(&changed, live); len(p.Missing.Revisions) == 0 && len(p.Steps[0].Changes) == 0 {
				t.Errorf("seed %d: changing %s plans nothing", seed, path)
			}
		}
	}
	for _, f := range writable(kind.Service.Descriptor()) {
		if !tried[f.FullName()] && f.Nested() == nil && f.FullName() != "google.cloud.run.v2.Service.name" {
			t.Errorf("%s was never changed", f.FullName())
		}
	}
}

// alter gives a field another value, and returns the paths that it thereby declares as zero.
func alter(g *generator, in protoreflect.Message, fd protoreflect.FieldDescriptor, v protoreflect.Value, path string) fieldpath.Set {
	switch {
	case fd.IsMap():
		in.Mutable(fd).Map().Set(protoreflect.ValueOfString(path[strings.LastIndex(path, "/")+1:]).MapKey(), protoreflect.ValueOfString("8"))
	case fd.IsList():
		v.List().Append(protoreflect.ValueOfString("more"))
	case fd.Kind() == protoreflect.BoolKind:
		in.Set(fd, protoreflect.ValueOfBool(false))
		return fieldpath.Set{fieldpath.Of(fd.JSONName()), fieldpath.Of("template.containers.*.resources.cpuIdle")}
	case fd.Kind() == protoreflect.StringKind:
		in.Set(fd, protoreflect.ValueOfString(v.String()+"x"))
	default:
		for in.Get(fd).Equal(v) {
			in.Set(fd, g.scalar(fd))
		}
	}
	return nil
}

// nowhere is the source of a resource that no CUE file declares.
type nowhere struct{}

func (nowhere) Locate(fieldpath.Path) diag.Pos { return diag.Pos{} }
