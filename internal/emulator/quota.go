package emulator

import (
	"slices"
	"time"
)

type quotaMetric string

const (
	reads  quotaMetric = "Read"
	writes quotaMetric = "Write"
)

// logsQuota is Cloud Logging's limit on reads per minute per project. It cannot be raised.
const logsQuota = 60

type quotaKey struct {
	location string
	metric   quotaMetric
}

func (t callType) metric() quotaMetric {
	if t == writeCall || t == setPolicyCall {
		return writes
	}
	return reads
}

// limit returns the per-minute quota for a call type, or 0 if there is no limit.
func (c *Config) limit(t callType) int {
	switch {
	case t == logsCall:
		return logsQuota
	case t == projectCall, t == metricsCall,
		t == pollCall && !c.has(PollsUseQuota),
		(t == getPolicyCall || t == setPolicyCall) && !c.has(IAMUsesQuota):
		return 0
	case t.metric() == writes:
		return c.WriteQuota
	}
	return c.ReadQuota
}

// spendQuota counts the call against its quota, or rejects it. It uses a sliding window, so a client that stays within
// this quota would also stay within a fixed one-minute window.
func (e *Emulator) spendQuota(m *method, call *Call) error {
	a, now := parseAddress(call.Resource), time.Now()
	limit, key := e.config.limit(m.callType), quotaKey{a.location(), m.callType.metric()}
	if m.lookup != nil { // these APIs have their own quotas, for the whole project
		limit, key.location = m.lookup.quota, m.lookup.api.host+"/"+a.project
	}
	if m.isPubSub() { // one quota covers reads and writes, and it is the caller's
		a.project = e.consumer(a.project)
		limit, key = pubsubQuota, quotaKey{location: pubsubAPI.host + "/" + a.project}
	}
	if limit == 0 || m.server == schedulerServer {
		return nil
	}
	spent := e.spent[key]
	for len(spent) > 0 && now.Sub(spent[0]) >= time.Minute {
		spent = spent[1:]
	}
	if len(spent) >= limit {
		return errQuota(m.api(), key.metric, e.config.projectNumber(a.project))
	}
	e.spent[key] = append(spent, now)
	return nil
}

// SpendWrites uses up n writes of the quota of a region, as other clients would.
func (e *Emulator) SpendWrites(project, region string, n int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	key := quotaKey{address{project: project, region: region}.location(), writes}
	e.spent[key] = append(e.spent[key], slices.Repeat([]time.Time{time.Now()}, n)...)
}
