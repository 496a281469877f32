package plan

import (
	"slices"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/protobuf/proto"

	"github.com/runcue/runcue/internal/fieldpath"
	"github.com/runcue/runcue/internal/meaning"
)

// A keptField is left as it is while it is undeclared, and reset once if runcue
// declared it before. Any other undeclared field is drift.
type keptField struct {
	path fieldpath.Path
	// protects is set for a field that shields the service. Keeping it is worth a
	// warning, and a declared zero is enforced. For the others the server's
	// default varies, and zero asks for that default.
	protects bool
	// unless reports whether the live value could not stand beside what is wanted.
	unless func(want, live *runpb.Service) bool
}

// serviceFields are tried in order, so unless sees the rows above it.
var serviceFields = []keptField{
	{path: fieldpath.Of("ingress"), protects: true},
	{path: fieldpath.Of("iapEnabled"), protects: true},
	{path: fieldpath.Of("defaultUriDisabled"), protects: true},
	{path: fieldpath.Of("binaryAuthorization"), protects: true},
	{path: fieldpath.Of("template.serviceAccount"), protects: true},
	{path: fieldpath.Of("template.vpcAccess"), protects: true},
	{path: fieldpath.Of("template.encryptionKey"), protects: true},
	{path: fieldpath.Of("template.encryptionKeyRevocationAction"), protects: true, unless: noKey},
	{path: fieldpath.Of("template.encryptionKeyShutdownDuration"), protects: true, unless: noShutdown},

	{path: fieldpath.Of("buildConfig")},
	// It reads back as what the features in use need, and those may be kept ones.
	{path: fieldpath.Of("launchStage")},
	{path: fieldpath.Of("scaling.maxInstanceCount"), unless: func(want, live *runpb.Service) bool {
		manual := want.GetScaling().GetScalingMode() == runpb.ServiceScaling_MANUAL
		return manual || live.GetScaling().GetMaxInstanceCount() < want.GetScaling().GetMinInstanceCount()
	}},
	{path: fieldpath.Of("template.scaling.maxInstanceCount"), unless: func(want, live *runpb.Service) bool {
		return live.GetTemplate().GetScaling().GetMaxInstanceCount() < want.GetTemplate().GetScaling().GetMinInstanceCount()
	}},
	{path: concurrencyPath, unless: func(want, live *runpb.Service) bool {
		return belowOneCPU(want) && live.GetTemplate().GetMaxInstanceRequestConcurrency() > 1
	}},
}

var concurrencyPath = fieldpath.Of("template.maxInstanceRequestConcurrency")

func noKey(want, _ *runpb.Service) bool { return want.GetTemplate().GetEncryptionKey() == "" }

func noShutdown(want, live *runpb.Service) bool {
	const shutdown = runpb.EncryptionKeyRevocationAction_SHUTDOWN
	return noKey(want, live) ||
		live.GetTemplate().GetEncryptionKeyRevocationAction() == shutdown && want.GetTemplate().GetEncryptionKeyRevocationAction() != shutdown
}

// lone holds for a single container, whose limits have fixed defaults.
func lone(want, _ *runpb.Service) bool { return len(want.GetTemplate().GetContainers()) == 1 }

func belowOneCPU(svc *runpb.Service) bool { return meaning.TotalCPU(svc.GetTemplate()) < 1000 }

// keptFields gives each container's limits, and then the service's own fields.
func (d *draft) keptFields() []keptField {
	var fields []keptField
	for i, c := range d.Written.GetTemplate().GetContainers() {
		for _, limit := range []string{"cpu", "memory"} {
			fields = append(fields, keptField{path: containerPath(fieldpath.Item(c.GetName(), i), "resources", "limits", limit), unless: lone})
		}
	}
	return append(fields, serviceFields...)
}

func (d *draft) declares(k keptField) bool {
	return meaning.Has(d.Written, k.path) || k.protects && d.Zeros.Covers(k.path)
}

// varies reports whether the server's default for the path is unknown.
func (d *draft) varies(path fieldpath.Path) bool {
	return slices.ContainsFunc(d.keptFields(), func(k keptField) bool { return !k.protects && k.path.Covers(path) })
}

// deliberate reports whether the live value at the path is more than a default.
func (d *draft) deliberate(path fieldpath.Path) bool {
	part := &runpb.Service{}
	meaning.Graft(part, d.live, path)
	part = proto.CloneOf(part)
	meaning.DropDefaults(part, d.scope)
	return meaning.Has(part, path)
}

func (d *draft) keepUndeclared() {
	for _, k := range d.keptFields() {
		switch {
		case d.declares(k) || d.Unmanaged.Covers(k.path) || d.was.declared(k.path) || !meaning.Has(d.live, k.path):
		case k.unless != nil && k.unless(d.want, d.live):
			if !k.protects && k.unless(d.live, d.live) && k.path[1] != "containers" {
				// The server chose a value that it would not accept, and would again.
				d.tolerated = append(d.tolerated, k.path)
			}
		default:
			meaning.Graft(d.want, d.live, k.path)
			if k.protects && d.deliberate(k.path) {
				d.warnf("%s is set but not declared, and is kept because it protects the service; declare it, or list it in unmanaged", k.path)
			}
		}
	}
	if belowOneCPU(d.live) && !belowOneCPU(d.want) && d.want.GetTemplate().GetMaxInstanceRequestConcurrency() == 1 && !meaning.Has(d.Written, concurrencyPath) {
		d.warnf("concurrency stays 1, as it had to be below 1 CPU; declare %s to raise it", concurrencyPath)
	}
}
