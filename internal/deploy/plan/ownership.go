package plan

import (
	"cmp"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/deploy/access"
)

// An ownership lists the fields of one kind that the planner treats in a special
// way. Any other field is enforced: a live value that is not declared is drift.
type ownership struct {
	// kept is tried in order, so a row's unless sees the rows above it.
	kept []keptField
	// resetByEmpty names top-level messages that the server may keep if a write
	// leaves them out, and resets if they are sent empty.
	resetByEmpty []string
	// A plan points out the changes at these paths.
	billing, access fieldpath.Set
	// split names what the kind's revisions share, for messages.
	split string
}

// A keptField is left as it is while it is undeclared, and reset once if runcue declared it before.
type keptField struct {
	path   fieldpath.Path
	reason keepReason
	// unless reports whether the live value could not stand beside what is wanted. It may be nil.
	unless func(want, have kind.Root) bool
}

// A keepReason is why an undeclared field is kept.
type keepReason int

const (
	// The field shields the resource. Keeping it is worth a warning, and a declared zero is enforced.
	protects keepReason = iota
	// The server's default varies, and a declared zero asks for that default.
	serverChooses
	// The same, for the CPU or the memory of a container beside others.
	serverChoosesLimit
	// An autoscaler may own the field, so it is kept even if it was declared before.
	autoscaled
)

var ownerships = map[*kind.Kind]ownership{
	kind.Service: {
		kept: []keptField{
			{fieldpath.Of("ingress"), protects, nil},
			{fieldpath.Of("iapEnabled"), protects, nil},
			{fieldpath.Of("defaultUriDisabled"), protects, nil},
			{fieldpath.Of("binaryAuthorization"), protects, nil},
			{kind.Service.WorkloadPath("serviceAccount"), protects, nil},
			{kind.Service.WorkloadPath("vpcAccess"), protects, nil},
			{kind.Service.WorkloadPath("encryptionKey"), protects, nil},
			{kind.Service.WorkloadPath("encryptionKeyRevocationAction"), protects, noKey},
			{kind.Service.WorkloadPath("encryptionKeyShutdownDuration"), protects, noShutdown},

			{fieldpath.Of("buildConfig"), serverChooses, nil},
			// It reads back as what the features in use need, and those may be kept ones.
			{fieldpath.Of("launchStage"), serverChooses, nil},
			{fieldpath.Of("scaling.maxInstanceCount"), serverChooses, serviceMaximumClashes},
			{kind.Service.WorkloadPath("scaling", "maxInstanceCount"), serverChooses, revisionMaximumClashes},
			{concurrencyPath, serverChooses, concurrencyClashes},
		},
		resetByEmpty: []string{"scaling"},
		billing: fieldpath.Set{
			meaning.CPUIdlePath(kind.Service, fieldpath.Any),
			kind.Service.ContainerPath(fieldpath.Any, "resources", "limits", meaning.GPULimit),
			kind.Service.WorkloadPath("scaling", "minInstanceCount"),
			fieldpath.Of("scaling.minInstanceCount"),
			instanceCountPath,
			fieldpath.Of("scaling.scalingMode"),
		},
		access: append(access.GatePaths(), kind.Service.WorkloadPath("serviceAccount")),
		split:  "traffic",
	},
	kind.Job: {
		kept: []keptField{
			{fieldpath.Of("binaryAuthorization"), protects, nil},
			{kind.Job.WorkloadPath("serviceAccount"), protects, nil},
			{kind.Job.WorkloadPath("vpcAccess"), protects, nil},
			{kind.Job.WorkloadPath("encryptionKey"), protects, nil},
			{fieldpath.Of("launchStage"), serverChooses, nil},
		},
		billing: fieldpath.Set{kind.Job.ContainerPath(fieldpath.Any, "resources", "limits", meaning.GPULimit)},
		access:  fieldpath.Set{kind.Job.WorkloadPath("serviceAccount")},
	},
	kind.WorkerPool: {
		kept: []keptField{
			{fieldpath.Of("binaryAuthorization"), protects, nil},
			{kind.WorkerPool.WorkloadPath("serviceAccount"), protects, nil},
			{kind.WorkerPool.WorkloadPath("vpcAccess"), protects, nil},
			{kind.WorkerPool.WorkloadPath("encryptionKey"), protects, nil},
			{kind.WorkerPool.WorkloadPath("encryptionKeyRevocationAction"), protects, noKey},
			{kind.WorkerPool.WorkloadPath("encryptionKeyShutdownDuration"), protects, noShutdown},
			{fieldpath.Of("launchStage"), serverChooses, nil},
			{instanceCountPath, autoscaled, nil},
		},
		billing: fieldpath.Set{instanceCountPath, kind.WorkerPool.ContainerPath(fieldpath.Any, "resources", "limits", meaning.GPULimit)},
		access:  fieldpath.Set{kind.WorkerPool.WorkloadPath("serviceAccount")},
		split:   "the instance split",
	},
}

var instanceCountPath = fieldpath.Of("scaling.manualInstanceCount")

var concurrencyPath = kind.Service.WorkloadPath("maxInstanceRequestConcurrency")

func revisionTemplate(spec kind.Root) *runpb.RevisionTemplate {
	return kind.AsService(spec).GetTemplate()
}

func noKey(want, _ kind.Root) bool { return kind.WorkloadOf(want).GetEncryptionKey() == "" }

func noShutdown(want, have kind.Root) bool {
	shutsDown := func(spec kind.Root) bool {
		ofPool := kind.AsPool(spec).GetTemplate().GetEncryptionKeyRevocationAction()
		return cmp.Or(revisionTemplate(spec).GetEncryptionKeyRevocationAction(), ofPool) == runpb.EncryptionKeyRevocationAction_SHUTDOWN
	}
	return noKey(want, have) || shutsDown(have) && !shutsDown(want)
}

func serviceMaximumClashes(want, have kind.Root) bool {
	wanted, live := kind.AsService(want).GetScaling(), kind.AsService(have).GetScaling()
	return wanted.GetScalingMode() == runpb.ServiceScaling_MANUAL || live.GetMaxInstanceCount() < wanted.GetMinInstanceCount()
}

func revisionMaximumClashes(want, have kind.Root) bool {
	return revisionTemplate(have).GetScaling().GetMaxInstanceCount() < revisionTemplate(want).GetScaling().GetMinInstanceCount()
}

func concurrencyClashes(want, have kind.Root) bool {
	return belowOneCPU(want) && revisionTemplate(have).GetMaxInstanceRequestConcurrency() > 1
}

func belowOneCPU(spec kind.Root) bool {
	return meaning.TotalCPU(kind.WorkloadOf(spec)) < meaning.OneCPU
}
