package importer

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/genproto/googleapis/api/annotations"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/convert/document"
	"github.com/runcue/runcue/internal/convert/knative"
)

// Random resources are generated from the descriptors, so a new API field must
// either survive each format or be reported as a loss.
func TestExportThenImportMeansTheSame(t *testing.T) {
	const resources = 60
	for _, k := range kind.All {
		lossless := 0
		for seed := range uint64(resources) {
			t.Run(fmt.Sprint(k.Collection, seed), func(t *testing.T) {
				losses := checkExports(t, randomResource(k, rand.New(rand.NewPCG(seed, 1))))
				if len(losses) == 0 {
					lossless++
				}
			})
		}
		if lossless < resources/3 {
			t.Errorf("only %d of %d %ss fit the Knative form", lossless, resources, k.Noun)
		}
	}
}

// checkExports round-trips the resource through each format that can represent it, and returns the losses of the Knative form.
func checkExports(t *testing.T, root kind.Root) []knative.Loss {
	id := acmeID("api")
	id.Kind = kind.Of(root)
	kind.SetText(root, "name", id.FullName())
	check := func(data []byte, err error) {
		t.Helper()
		originals, diags := Read("export", bytes.NewReader(data))
		if err != nil || diags.HasErrors() {
			t.Fatalf("%v %v in\n%s", err, diags, data)
		}
		checkRoundTrip(t, originals, []Original{{ID: id, Root: root}})
	}
	v2, err := document.FromMessage(root)
	if err != nil {
		t.Fatal(err)
	}
	check(document.YAML(v2))
	check(v2.IndentedJSON())

	v1, losses, err := knative.Encode(id, root)
	if err != nil {
		t.Fatal(err)
	}
	if len(losses) == 0 {
		check(document.YAML(v1))
	}
	return losses
}

func randomResource(k *kind.Kind, r *rand.Rand) kind.Root {
	root := k.New()
	g := generator{Rand: r}
	for len(kind.WorkloadOf(root).GetContainers()) == 0 {
		g.fill(root.ProtoReflect())
	}
	root = meaning.Spec(root)
	targets := traffic.TargetsOf(root)
	for i, t := range targets {
		targets[i] = traffic.Target(t.GetRevision(), t.GetPercent(), t.GetTag())
	}
	traffic.SetTargets(root, targets)
	// There may be one Cloud SQL volume, and its name is fixed.
	w, volumeName := kind.WorkloadOf(root), meaning.CloudSQLVolume
	for _, v := range w.GetVolumes() {
		switch {
		case v.GetCloudSqlInstance() == nil:
		case volumeName == "":
			v.VolumeType = &runpb.Volume_EmptyDir{EmptyDir: &runpb.EmptyDirVolumeSource{}}
		default:
			v.Name, volumeName = volumeName, ""
			c := w.GetContainers()[0]
			c.VolumeMounts = append(c.VolumeMounts, &runpb.VolumeMount{Name: v.Name, MountPath: meaning.CloudSQLPath})
		}
	}
	for _, c := range w.GetContainers() {
		c.Ports = nil
		if c.Resources != nil && !k.HasCPUIdle {
			c.Resources.CpuIdle = false
		}
	}
	if svc := kind.AsService(root); svc != nil {
		svc.MultiRegionSettings = nil // runcue refuses it
		// Cloud Run wants exactly one port among several containers.
		svc.Template.Containers[0].Ports = []*runpb.ContainerPort{{Name: pick(r, "", "http1", "h2c"), ContainerPort: pick[int32](r, 80, 8080)}}
	}
	return root
}

type generator struct {
	*rand.Rand
	names int
}

func (g *generator) fill(m protoreflect.Message) {
	if d, ok := m.Interface().(*durationpb.Duration); ok {
		proto.Merge(d, durationpb.New(time.Duration(1+g.IntN(2))*time.Hour))
		return
	}
	if probe, ok := m.Interface().(*runpb.Probe); ok { // It must have an action; another may replace this one.
		probe.ProbeType = &runpb.Probe_TcpSocket{TcpSocket: &runpb.TCPSocketAction{}}
	}
	fields := m.Descriptor().Fields()
	for i := range fields.Len() {
		fd := fields.Get(i)
		behaviours, _ := proto.GetExtension(fd.Options(), annotations.E_FieldBehavior).([]annotations.FieldBehavior)
		required := slices.Contains(behaviours, annotations.FieldBehavior_REQUIRED) || fd.Name() == "name" || fd.Name() == "secret_key_ref"
		switch {
		case kind.OutputOnly(fd) || !required && g.IntN(2) == 0:
		case fd.IsMap():
			m.Mutable(fd).Map().Set(g.value(fd.MapKey(), m.NewField(fd)).MapKey(), g.value(fd.MapValue(), m.NewField(fd)))
		case fd.IsList():
			for range pick(g.Rand, 1, 1, 2) {
				list := m.Mutable(fd).List()
				list.Append(g.value(fd, list.NewElement()))
			}
		default:
			m.Set(fd, g.value(fd, m.NewField(fd)))
		}
	}
}

func (g *generator) value(fd protoreflect.FieldDescriptor, blank protoreflect.Value) protoreflect.Value {
	switch fd.Kind() {
	case protoreflect.MessageKind:
		g.fill(blank.Message())
		return blank
	case protoreflect.BoolKind:
		return protoreflect.ValueOfBool(g.IntN(4) > 0)
	case protoreflect.Int32Kind:
		return protoreflect.ValueOfInt32(pick[int32](g.Rand, 0, 1, 3, 10, 100, 292, 8080))
	case protoreflect.Int64Kind:
		return protoreflect.ValueOfInt64(g.Int64())
	case protoreflect.FloatKind:
		return protoreflect.ValueOfFloat32(pick[float32](g.Rand, 0, 0.1, 0.95))
	case protoreflect.EnumKind:
		values := fd.Enum().Values()
		if fd.Name() == "launch_stage" {
			return protoreflect.ValueOfEnum(values.ByName(pick[protoreflect.Name](g.Rand, "ALPHA", "BETA", "GA")).Number())
		}
		return protoreflect.ValueOfEnum(values.Get(g.IntN(values.Len())).Number())
	}
	switch fd.Name() {
	case "name":
		g.names++
		return protoreflect.ValueOfString(fmt.Sprint(pick(g.Rand, "a", "b-"), g.names))
	case "secret":
		return protoreflect.ValueOfString(pick(g.Rand, "key", "projects/other/secrets/key", "projects/acme-prod/secrets/key"))
	case "value", "args", "description":
		return protoreflect.ValueOfString(pick(g.Rand,
			"", "on", "null", "~", "1.10", "010", " a, b ", "a\n\nb\n", `"\(x)"`, "世界😀", "{a: b}", "${A}"))
	}
	return protoreflect.ValueOfString(pick(g.Rand, "x", "y", "1", "true", "null", "latest", "default"))
}
