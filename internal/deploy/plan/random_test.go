package plan_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/runcue/runcue/internal/api/kind"
)

// A generator draws services from the API's descriptors. Its pools of values
// are small, so that two services often share a name or a value.
type generator struct {
	*rand.Rand
	// density is the chance that an optional field is set.
	density float64
	drawn   map[protoreflect.FullName]bool
}

func newGenerator(seed uint64, density float64, drawn map[protoreflect.FullName]bool) *generator {
	return &generator{rand.New(rand.NewPCG(seed, 7)), density, drawn}
}

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

// service returns a service that is valid as far as planning goes. It has no traffic.
func (g *generator) service() *runpb.Service {
	svc := &runpb.Service{}
	g.message(svc.ProtoReflect())
	svc.Name, svc.Traffic = "", nil
	if svc.Template == nil {
		svc.Template = &runpb.RevisionTemplate{}
	}
	t := svc.Template
	if len(t.Containers) == 0 {
		t.Containers = []*runpb.Container{{Name: "a"}}
	}
	for i, c := range t.Containers {
		c.Image = pick(g, "app:1", "app:2", "app:3")
		c.DependsOn = slices.DeleteFunc(c.DependsOn, func(string) bool { return i == 0 })
		for j := range c.DependsOn {
			c.DependsOn[j] = t.Containers[j%i].Name
		}
		switch {
		case i > 0:
			c.Ports = nil
		case len(c.Ports) > 0 || len(t.Containers) > 1:
			c.Ports = append(c.Ports, &runpb.ContainerPort{ContainerPort: 9000})[:1]
		}
	}
	if len(t.Containers) == 1 && g.IntN(3) == 0 {
		t.Containers[0].Name = ""
	}
	// The server wants the Cloud SQL volume under this name.
	t.Volumes = slices.DeleteFunc(t.Volumes, func(v *runpb.Volume) bool { return v.GetCloudSqlInstance() != nil && v != t.Volumes[0] })
	if len(t.Volumes) > 0 && t.Volumes[0].GetCloudSqlInstance() != nil {
		t.Volumes[0].Name = "cloudsql"
	}
	return svc
}

func (g *generator) message(m protoreflect.Message) {
	chosen := map[protoreflect.OneofDescriptor]protoreflect.FieldDescriptor{}
	for _, f := range kind.Fields(m.Descriptor()) {
		fd, set := f.FieldDescriptor, f.Required || g.Float64() < g.density
		if o := fd.ContainingOneof(); o != nil && !o.IsSynthetic() {
			if chosen[o] == nil {
				chosen[o] = o.Fields().Get(g.IntN(o.Fields().Len()))
			}
			set = chosen[o] == fd
		}
		if f.Refusal != "" || !set && fd.Name() != "secret_key_ref" {
			continue
		}
		g.drawn[fd.FullName()] = true
		g.field(m, f)
	}
}

func (g *generator) field(m protoreflect.Message, f kind.Field) {
	switch fd := f.FieldDescriptor; {
	case f.Quantities:
		limits := m.Mutable(fd).Map()
		limits.Set(protoreflect.ValueOfString(pick(g, "cpu", "memory")).MapKey(), protoreflect.ValueOfString(pick(g, "2", "4")))
	case fd.IsMap():
		m.Mutable(fd).Map().Set(protoreflect.ValueOfString(pick(g, "k", "l.m")).MapKey(), g.scalar(fd.MapValue()))
	case fd.IsList():
		list := m.Mutable(fd).List()
		for _, name := range []string{"a", "b", "c"}[g.IntN(2):][:1+g.IntN(2)] {
			if f.Nested() == nil {
				list.Append(g.scalar(fd))
				continue
			}
			item := list.AppendMutable().Message()
			g.message(item)
			if nameField := item.Descriptor().Fields().ByName("name"); nameField != nil && fd.Name() != "ports" {
				item.Set(nameField, protoreflect.ValueOfString(name))
			}
		}
	case f.Nested() != nil:
		g.message(m.Mutable(fd).Message())
	default:
		m.Set(fd, g.scalar(fd))
	}
}

// scalar draws a value that is never zero.
func (g *generator) scalar(fd protoreflect.FieldDescriptor) protoreflect.Value {
	n := 2 + g.IntN(3)
	switch fd.Kind() {
	case protoreflect.BoolKind:
		return protoreflect.ValueOfBool(true)
	case protoreflect.Int32Kind:
		return protoreflect.ValueOfInt32(int32(n))
	case protoreflect.Int64Kind:
		return protoreflect.ValueOfInt64(int64(n))
	case protoreflect.FloatKind:
		return protoreflect.ValueOfFloat32(float32(n) / 10)
	case protoreflect.EnumKind:
		choices := kind.Choices(fd.Enum())
		if fd.Name() == "launch_stage" {
			choices = []string{"ALPHA", "BETA", "GA"}
		}
		return protoreflect.ValueOfEnum(fd.Enum().Values().ByName(protoreflect.Name(pick(g, choices...))).Number())
	case protoreflect.MessageKind:
		return protoreflect.ValueOfMessage(durationpb.New(time.Duration(n) * time.Second).ProtoReflect())
	}
	formats := map[protoreflect.Name]string{
		"service_account": "v%d@p.iam.gserviceaccount.com",
		"connector":       "projects/p/locations/europe-west1/connectors/v%d",
	}
	format := cmp.Or(formats[fd.Name()], "v%d")
	return protoreflect.ValueOfString(fmt.Sprintf(format, n))
}

// writable returns every field that a configuration may hold.
func writable(md protoreflect.MessageDescriptor) []kind.Field {
	var fields []kind.Field
	for _, f := range kind.Fields(md) {
		if f.Refusal != "" {
			continue
		}
		fields = append(fields, f)
		if f.Nested() != nil {
			fields = append(fields, writable(f.Nested())...)
		}
	}
	return fields
}

type visitor func(path string, in protoreflect.Message, fd protoreflect.FieldDescriptor, v protoreflect.Value)

// eachValue calls visit for each scalar, list of text and map entry that is set.
// The path names list items by their name or index.
func eachValue(m protoreflect.Message, at string, visit visitor) {
	for _, f := range kind.Fields(m.Descriptor()) {
		fd := f.FieldDescriptor
		path, v := at+"/"+fd.JSONName(), m.Get(fd)
		switch {
		case !m.Has(fd):
		case fd.IsMap():
			v.Map().Range(func(key protoreflect.MapKey, v protoreflect.Value) bool {
				visit(path+"/"+key.String(), m, fd, v)
				return true
			})
		case f.Nested() == nil:
			visit(path, m, fd, v)
		case fd.IsList():
			for i := range v.List().Len() {
				item, segment := v.List().Get(i).Message(), fmt.Sprint(i)
				if c, ok := item.Interface().(*runpb.Container); ok && (v.List().Len() == 1 || len(c.GetPorts()) > 0) {
					segment = "serving"
				} else if name := item.Descriptor().Fields().ByName("name"); name != nil && fd.Name() != "ports" {
					segment = item.Get(name).String()
				}
				eachValue(item, path+"/"+segment, visit)
			}
		default:
			eachValue(v.Message(), path, visit)
		}
	}
}

// values flattens a service into text, sharing no code with the planner.
func values(svc *runpb.Service) map[string]string {
	all := map[string]string{}
	eachValue(svc.ProtoReflect(), "", func(path string, _ protoreflect.Message, fd protoreflect.FieldDescriptor, v protoreflect.Value) {
		switch {
		case fd.IsList():
			var items []string
			for i := range v.List().Len() {
				items = append(items, v.List().Get(i).String())
			}
			if fd.Name() == "instances" || fd.Name() == "depends_on" {
				slices.Sort(items)
			}
			all[path] = fmt.Sprint(items)
		case fd.Message() != nil && !fd.IsMap():
			all[path] = v.Message().Interface().(*durationpb.Duration).AsDuration().String()
		default:
			all[path] = v.String()
		}
	})
	return all
}
