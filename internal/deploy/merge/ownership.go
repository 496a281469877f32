package merge

import (
	"cmp"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/iam"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/deploy/change"
)

// An ownership lists the fields of one kind that get special treatment. All other
// fields are enforced: a live value that is not declared is drift, and is reset.
type ownership struct {
	// kept is processed in order, so each row's unless function sees the effect of the rows above it.
	kept []keptField
	// resetByEmpty names top-level messages that the server may keep if a write leaves them out. It resets them if they are sent empty.
	resetByEmpty []string
	// A plan points out the changes at these paths.
	billing, access fieldpath.Set
	// split is the noun that messages use for the split between the kind's revisions, such as "traffic".
	split string
}

// A keptField keeps its live value while it is not declared. If runcue declared it before, it is reset once.
type keptField struct {
	path   fieldpath.Path
	reason keepReason
	// unless reports whether the live value conflicts with the wanted spec, and so cannot be kept. It may be nil.
	unless func(wanted, live kind.Root) bool
}

// A keepReason says why an undeclared field is kept.
type keepReason int

const (
	// protects is for a field that restricts access. Keeping it is worth a warning, and a declared zero value is enforced.
	protects keepReason = iota
	// serverChooses is for a field whose default varies. A declared zero value asks for that default.
	serverChooses
	// serverChoosesLimit is like serverChooses, for a container's CPU or memory limit when there are several containers.
	serverChoosesLimit
	// autoscaled is for a field that an autoscaler may own. It is kept even if it was declared before.
	autoscaled
)

// Describe returns the differences as a plan shows them, with their impact on billing or access.
func Describe(k *kind.Kind, diffs []meaning.Difference) []change.Change {
	return change.Describe(k, diffs, change.Impacts{Billing: ownerships[k].billing, Access: ownerships[k].access})
}

// SplitNoun returns the noun that messages use for the split between the kind's revisions, such as "traffic".
func SplitNoun(k *kind.Kind) string { return ownerships[k].split }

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
			// launchStage reads back as the stage that the features in use require, and some of those features may be in kept fields.
			{fieldpath.Of("launchStage"), serverChooses, nil},
			{fieldpath.Of("scaling.maxInstanceCount"), serverChooses, serviceMaximumConflicts},
			{kind.Service.WorkloadPath("scaling", "maxInstanceCount"), serverChooses, revisionMaximumConflicts},
			{concurrencyPath, serverChooses, concurrencyConflicts},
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
		access: append(iam.SettingPaths(), kind.Service.WorkloadPath("serviceAccount")),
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

func noKey(wanted, _ kind.Root) bool { return kind.WorkloadOf(wanted).GetEncryptionKey() == "" }

func noShutdown(wanted, live kind.Root) bool {
	shutsDown := func(spec kind.Root) bool {
		ofPool := kind.AsPool(spec).GetTemplate().GetEncryptionKeyRevocationAction()
		return cmp.Or(revisionTemplate(spec).GetEncryptionKeyRevocationAction(), ofPool) == runpb.EncryptionKeyRevocationAction_SHUTDOWN
	}
	return noKey(wanted, live) || shutsDown(live) && !shutsDown(wanted)
}

func serviceMaximumConflicts(wanted, live kind.Root) bool {
	scaling, liveMaximum := kind.AsService(wanted).GetScaling(), kind.AsService(live).GetScaling().GetMaxInstanceCount()
	return scaling.GetScalingMode() == runpb.ServiceScaling_MANUAL || liveMaximum < scaling.GetMinInstanceCount()
}

func revisionMaximumConflicts(wanted, live kind.Root) bool {
	return revisionTemplate(live).GetScaling().GetMaxInstanceCount() < revisionTemplate(wanted).GetScaling().GetMinInstanceCount()
}

func concurrencyConflicts(wanted, live kind.Root) bool {
	return belowOneCPU(wanted) && revisionTemplate(live).GetMaxInstanceRequestConcurrency() > 1
}

func belowOneCPU(spec kind.Root) bool {
	return meaning.TotalCPU(kind.WorkloadOf(spec)) < meaning.OneCPU
}
