package emulator

import (
	"fmt"
	"slices"
	"strings"
)

// Switches is a set of alternatives to the emulator's default behaviour. Each switch covers an aspect of the real API that is
// unconfirmed or has changed over time, so a client should work with it on or off. Switches implements pflag.Value.
type Switches uint64

// The switches. docs/contributing/emulator-model.md says what each does when on and when off.
const (
	UnmaskedEtagIgnored Switches = 1 << iota
	MaskedEtagIgnored
	MaskedRevisionConflict
	SupersededAborts
	TrafficClearsFailure
	HiddenNonce
	ForceLeavesMark
	MaxOnTemplate
	OmittedMaxKept
	ConcurrencyPerCPU
	SidecarFullMemory
	CloudSQLOnAllContainers
	FillSecretVersion
	FillMedium
	FillDefaultMode
	FillNetwork
	OmitEgress
	EarlyURLs
	BareLatestStatus
	NoWaitOperation
	NoWildcardLocation
	UnreachableFullNames
	ReverseLists
	PollsUseQuota
	IAMUsesQuota
	BareOperations
	WaitReturnsAtOnce
	SlowDelete
	IAMNeedsREST
	IdleRevisionStarts
	ManualRefusesBounds
	ReusedTokenStored
	DroppedTokenMovesEtag
	FailedTokenFailsReady
	BadImageExecutes
	FailedJobSticks
	DeletedNameTaken
	UnstartedExecutionDropped
	EmptyTokenOperation
	HiddenToken
	LateExecution
	TokenNeedsRun
	OmittedCountKept
	FillRetryConfig
	FillAuthorization
	UserAgentReplaced
	OmittedScheduleFieldsKept
	SchedulerRegionDenied
	LoneManifest
	PinnedTagDropped
	IdleTagStays
	LateTagURL
	WorkerPortProbed
	LabelMatchesProjectNumber
	FillPubSubWrapper
	DefaultRetentionFixed

	// AllSwitches has every switch on.
	AllSwitches Switches = 1<<iota - 1
)

type namedSwitch struct {
	name string
	bits Switches
}

var switchNames = []namedSwitch{
	{"all", AllSwitches},
	{"unmasked-etag-ignored", UnmaskedEtagIgnored},
	{"masked-etag-ignored", MaskedEtagIgnored},
	{"masked-revision-conflict", MaskedRevisionConflict},
	{"superseded-aborts", SupersededAborts},
	{"traffic-clears-failure", TrafficClearsFailure},
	{"hidden-nonce", HiddenNonce},
	{"force-leaves-mark", ForceLeavesMark},
	{"max-on-template", MaxOnTemplate},
	{"omitted-max-kept", OmittedMaxKept},
	{"concurrency-per-cpu", ConcurrencyPerCPU},
	{"sidecar-full-memory", SidecarFullMemory},
	{"cloudsql-on-all-containers", CloudSQLOnAllContainers},
	{"fill-secret-version", FillSecretVersion},
	{"fill-medium", FillMedium},
	{"fill-default-mode", FillDefaultMode},
	{"fill-network", FillNetwork},
	{"omit-egress", OmitEgress},
	{"early-urls", EarlyURLs},
	{"bare-latest-status", BareLatestStatus},
	{"no-wait-operation", NoWaitOperation},
	{"no-wildcard-location", NoWildcardLocation},
	{"unreachable-full-names", UnreachableFullNames},
	{"reverse-lists", ReverseLists},
	{"polls-use-quota", PollsUseQuota},
	{"iam-uses-quota", IAMUsesQuota},
	{"bare-operations", BareOperations},
	{"wait-returns-at-once", WaitReturnsAtOnce},
	{"slow-delete", SlowDelete},
	{"iam-needs-rest", IAMNeedsREST},
	{"idle-revision-starts", IdleRevisionStarts},
	{"manual-refuses-bounds", ManualRefusesBounds},
	{"reused-token-stored", ReusedTokenStored},
	{"dropped-token-moves-etag", DroppedTokenMovesEtag},
	{"failed-token-fails-ready", FailedTokenFailsReady},
	{"bad-image-executes", BadImageExecutes},
	{"failed-job-sticks", FailedJobSticks},
	{"deleted-name-taken", DeletedNameTaken},
	{"unstarted-execution-dropped", UnstartedExecutionDropped},
	{"empty-token-operation", EmptyTokenOperation},
	{"hidden-token", HiddenToken},
	{"late-execution", LateExecution},
	{"token-needs-run", TokenNeedsRun},
	{"omitted-count-kept", OmittedCountKept},
	{"fill-retry-config", FillRetryConfig},
	{"fill-authorization", FillAuthorization},
	{"user-agent-replaced", UserAgentReplaced},
	{"omitted-schedule-fields-kept", OmittedScheduleFieldsKept},
	{"scheduler-region-denied", SchedulerRegionDenied},
	{"lone-manifest", LoneManifest},
	{"pinned-tag-dropped", PinnedTagDropped},
	{"idle-tag-stays", IdleTagStays},
	{"late-tag-url", LateTagURL},
	{"worker-port-probed", WorkerPortProbed},
	{"label-matches-project-number", LabelMatchesProjectNumber},
	{"fill-pubsub-wrapper", FillPubSubWrapper},
	{"default-retention-fixed", DefaultRetentionFixed},
}

// Set turns on the switches in a comma-separated list of names. The name "all"
// stands for every switch, and NAME=false turns one off.
func (s *Switches) Set(list string) error {
	for item := range strings.SplitSeq(list, ",") {
		name, off := strings.CutSuffix(item, "=false")
		i := slices.IndexFunc(switchNames, func(n namedSwitch) bool { return n.name == name })
		switch {
		case i < 0:
			return fmt.Errorf("unknown switch %q; use all, or any of %s", item, AllSwitches)
		case off:
			*s &^= switchNames[i].bits
		default:
			*s |= switchNames[i].bits
		}
	}
	return nil
}

// String lists the switches that are on, in the format that Set accepts.
func (s Switches) String() string {
	var names []string
	for _, n := range switchNames {
		if n.bits != AllSwitches && s&n.bits != 0 {
			names = append(names, n.name)
		}
	}
	return strings.Join(names, ",")
}

// Type names the kind of value in a flag's help.
func (Switches) Type() string { return "names" }
