package conformance

// withTopic is what a question about a subscription also makes.
var withTopic = []*kind{aTopic}

// checks lists the questions about behaviour that the emulator models without a switch. Each answers off if the server
// behaves as the emulator does, and neither if it does not.
var checks = []question{
	// This takes longest, since it waits for two grants to be enforced.
	{name: "schedule-overrides", makes: aJob, also: []*kind{aSchedule}, ask: checkScheduleOverrides},
	{name: "schedule-description", makes: aSchedule, ask: checkScheduleDescription},

	{name: "role-on-service", makes: aService, ask: checkRoleOnService},
	{name: "role-on-job", makes: aJob, ask: checkRoleOnJob},
	{name: "role-on-pool", makes: aPool, ask: checkRoleOnPool},

	{name: "late-first-get", makes: aSubscription, also: withTopic, ask: checkLateFirstGet},
	{name: "repeated-create", makes: aSubscription, also: withTopic, ask: checkRepeatedCreate},
	{name: "subscription-defaults", makes: aSubscription, also: withTopic, ask: checkSubscriptionDefaults},
	{name: "push-attributes", makes: aSubscription, also: withTopic, ask: checkPushAttributes},
	{name: "immutable-fields", makes: aSubscription, also: withTopic, ask: checkImmutableFields},
	{name: "mask-resets", makes: aSubscription, also: withTopic, ask: checkMaskResets},
	{name: "deleted-topic", makes: aSubscription, also: withTopic, ask: checkDeletedTopic},
	{name: "retention-within-ttl", makes: aSubscription, also: withTopic, ask: checkRetentionWithinTTL},
	{name: "dead-letter-policies", makes: aSubscription, also: withTopic, ask: checkDeadLetterPolicies},
}

// A checkResult is the answer to one of the checks.
type checkResult struct {
	name string
	answer
}

// expect returns the answer to a check, which passes if the condition holds.
func expect(holds bool, format string, args ...any) answer {
	if holds {
		return off(format, args...)
	}
	return neither(format, args...)
}

// checkOutcome returns the word for a check's answer in the report.
func (a answer) checkOutcome() string {
	switch a.value {
	case isOff:
		return "passed"
	case notObserved:
		return string(notObserved)
	}
	return "failed"
}
