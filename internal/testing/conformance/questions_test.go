package conformance

import (
	"cmp"

	"github.com/runcue/runcue/internal/emulator"
)

// A question determines which setting of one switch matches the server. A check is a question with a name and no switch.
type question struct {
	about emulator.Switches
	name  string
	makes *kind   // the kind of resource that the question creates, or nil if it only reads
	also  []*kind // the kinds of any other resources that it creates, with the same ID
	ask   func(*probe) answer
	// region, if set, overrides the run's region for the question's resource.
	region string
}

func (q question) String() string { return cmp.Or(q.name, q.about.String()) }

// resource returns the question's main resource, which is named for the question.
func (q question) resource(s site) resource {
	s.region = cmp.Or(q.region, s.region)
	return s.resource(q.makes, q.String())
}

// resources returns everything that the question may create.
func (q question) resources(s site) []resource {
	if q.makes == nil {
		return nil
	}
	all := []resource{q.resource(s)}
	for _, k := range q.also {
		all = append(all, all[0].as(k))
	}
	return all
}

// questions lists the questions in the order in which they start.
var questions = []question{
	// Behaviour that decides whether runcue works at all, and whether it could overwrite another write or run a migration twice.
	{about: emulator.IAMNeedsREST, makes: aService, ask: askIAMNeedsREST},
	{about: emulator.UnmaskedEtagIgnored, makes: aService, ask: askUnmaskedEtagIgnored},
	{about: emulator.MaskedEtagIgnored, makes: aService, ask: askMaskedEtagIgnored},
	{about: emulator.MaskedRevisionConflict, makes: aService, ask: askMaskedRevisionConflict},
	{about: emulator.IdleTagStays, makes: aService, ask: askIdleTagStays},
	{about: emulator.ReusedTokenStored, makes: aJob, ask: askReusedTokenStored},

	// Migrations. These take longest, since an execution needs a minute or two to start.
	{about: emulator.DeletedNameTaken, makes: aJob, ask: askDeletedNameTaken},
	{about: emulator.DroppedTokenMovesEtag, makes: aJob, ask: askDroppedTokenMovesEtag},
	{about: emulator.UnstartedExecutionDropped, makes: aJob, ask: askUnstartedExecutionDropped},
	{about: emulator.FailedTokenFailsReady, makes: aJob, ask: askFailedTokenFailsReady},
	{about: emulator.FailedJobSticks, makes: aJob, ask: askFailedJobSticks},
	{about: emulator.BadImageExecutes, makes: aJob, ask: askBadImageExecutes},
	{about: emulator.EmptyTokenOperation, makes: aJob, ask: askEmptyTokenOperation},
	{about: emulator.HiddenToken, makes: aJob, ask: askHiddenToken},
	{about: emulator.LateExecution, makes: aJob, ask: askLateExecution},

	// Canaries and rollbacks.
	{about: emulator.LabelMatchesProjectNumber, makes: aService, ask: askLabelMatchesProjectNumber},
	{about: emulator.TrafficClearsFailure, makes: aService, ask: askTrafficClearsFailure},
	{about: emulator.IdleRevisionStarts, makes: aService, ask: askIdleRevisionStarts},
	{about: emulator.LateTagURL, makes: aService, ask: askLateTagURL},
	{about: emulator.BareLatestStatus, makes: aService, ask: askBareLatestStatus},

	// Fields that a write preserves or adds.
	{about: emulator.ForceLeavesMark, makes: aService, ask: askForceLeavesMark},
	{about: emulator.HiddenNonce, makes: aService, ask: askHiddenNonce},
	{about: emulator.PinnedTagDropped, makes: aService, ask: askPinnedTagDropped},
	{about: emulator.OmittedMaxKept, makes: aService, ask: askOmittedMaxKept},
	{about: emulator.OmittedCountKept, makes: aPool, ask: askOmittedCountKept},
	{about: emulator.ManualRefusesBounds, makes: aService, ask: askManualRefusesBounds},

	// Operations and lists.
	{about: emulator.SupersededAborts, makes: aService, ask: askSupersededAborts},
	{about: emulator.NoWaitOperation, makes: aService, ask: askNoWaitOperation},
	{about: emulator.WaitReturnsAtOnce, makes: aService, ask: askWaitReturnsAtOnce},
	{about: emulator.BareOperations, makes: aService, ask: askBareOperations},
	{about: emulator.EarlyURLs, makes: aService, ask: askEarlyURLs},
	{about: emulator.SlowDelete, makes: aService, ask: askSlowDelete},
	{about: emulator.NoWildcardLocation, ask: askNoWildcardLocation},
	{about: emulator.UnreachableFullNames, ask: askUnreachableFullNames},
	{about: emulator.ReverseLists, makes: aService, ask: askReverseLists},

	// Defaults, where a wrong guess shows as a change in every plan.
	{about: emulator.MaxOnTemplate, makes: aService, ask: askMaxOnTemplate},
	{about: emulator.ConcurrencyPerCPU, makes: aService, ask: askConcurrencyPerCPU},
	{about: emulator.SidecarFullMemory, makes: aService, ask: askSidecarFullMemory},
	{about: emulator.CloudSQLOnAllContainers, makes: aService, ask: askCloudSQLOnAllContainers},
	{about: emulator.FillSecretVersion, makes: aService, ask: askFillSecretVersion},
	{about: emulator.FillDefaultMode, makes: aService, ask: askFillDefaultMode},
	{about: emulator.FillMedium, makes: aJob, ask: askFillMedium},
	{about: emulator.FillNetwork, makes: aJob, ask: askFillNetwork},
	{about: emulator.OmitEgress, makes: aJob, ask: askOmitEgress},
	{about: emulator.WorkerPortProbed, makes: aJob, ask: askWorkerPortProbed},

	// Cloud Scheduler.
	{about: emulator.OmittedScheduleFieldsKept, makes: aSchedule, ask: askOmittedScheduleFieldsKept},
	{about: emulator.FillRetryConfig, makes: aSchedule, ask: askFillRetryConfig},
	{about: emulator.FillAuthorization, makes: aSchedule, ask: askFillAuthorization},
	{about: emulator.UserAgentReplaced, makes: aSchedule, ask: askUserAgentReplaced},
	{about: emulator.SchedulerRegionDenied, makes: aSchedule, ask: askSchedulerRegionDenied, region: regionWithoutScheduler},

	// Pub/Sub.
	{about: emulator.FillPubSubWrapper, makes: aSubscription, also: withTopic, ask: askFillPubSubWrapper},
	{about: emulator.DefaultRetentionFixed, makes: aSubscription, also: withTopic, ask: askDefaultRetentionFixed},
}

// unobservable holds the switches that no run asks about.
var unobservable = []finding{
	{emulator.PollsUseQuota, inconclusive("It shows only once the region's 3,000 reads a minute are used up")},
	{emulator.IAMUsesQuota, inconclusive("It shows only once the region's reads or writes are used up")},
	{emulator.TokenNeedsRun, inconclusive("It needs a second account, which may write a job but not run it")},
	{emulator.LoneManifest, inconclusive("It depends on how each image was built, and not on the server")},
}
