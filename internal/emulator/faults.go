package emulator

import (
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// A Fault is a failure injected into a single call. It implements error so that a Hook can return it.
type Fault string

// The faults.
const (
	FaultQuota       Fault = "429"         // RESOURCE_EXHAUSTED
	FaultUnavailable Fault = "503"         // UNAVAILABLE
	FaultTimeout     Fault = "timeout"     // DEADLINE_EXCEEDED, without the wait
	FaultDrop        Fault = "drop"        // the connection closes, failing every call on it
	FaultLostAnswer  Fault = "lost-answer" // a write takes effect but returns UNAVAILABLE
	FaultVanish      Fault = "vanish"      // the operation disappears, but its rollout continues
	FaultShortPage   Fault = "short-page"  // a page has half of its items and a next page token
	FaultEmptyPage   Fault = "empty-page"  // a page has only a next page token
	FaultSyncMutate  Fault = "sync-mutate" // a write to Cloud Scheduler answers ABORTED, as if it overlapped another
)

var allFaults = []Fault{
	FaultQuota, FaultUnavailable, FaultTimeout, FaultDrop, FaultLostAnswer, FaultVanish, FaultShortPage, FaultEmptyPage, FaultSyncMutate,
}

func (f Fault) Error() string { return "injected fault: " + string(f) }

// ParseFault finds a fault by its name.
func ParseFault(name string) (Fault, error) {
	if !slices.Contains(allFaults, Fault(name)) {
		return "", fmt.Errorf("unknown fault %q; use any of %s", name, faultList(allFaults))
	}
	return Fault(name), nil
}

func (f Fault) canHit(m *method) bool {
	t := m.callType
	if t == checkCall { // Faults apply only to Google's APIs, not to requests to a service.
		return false
	}
	switch f {
	case FaultLostAnswer:
		return t == writeCall || t == setPolicyCall
	case FaultVanish:
		return t == pollCall
	case FaultShortPage, FaultEmptyPage:
		return t == listCall || t == logsCall || t == metricsCall
	case FaultSyncMutate:
		return t == writeCall && m.server == schedulerServer
	}
	return true
}

// drawFault picks a random fault for the call, or returns "" for none.
func (e *Emulator) drawFault(m *method, call *Call) Fault {
	if e.config.FaultRate == 0 {
		return ""
	}
	key := call.Method + " " + call.Resource
	e.attempts[key]++
	hash := fnv.New64a()
	fmt.Fprint(hash, key, " ", e.attempts[key])
	random := rand.New(rand.NewPCG(e.config.Seed, hash.Sum64()))
	possible := slices.DeleteFunc(slices.Clone(allFaults), func(f Fault) bool {
		return !f.canHit(m) || !e.config.mayInject(f)
	})
	if len(possible) == 0 || random.Float64() >= e.config.FaultRate {
		return ""
	}
	return possible[random.IntN(len(possible))]
}

// inject applies the faults that occur before the handler runs.
func (e *Emulator) inject(m *method, call *Call) error {
	switch call.Fault {
	case FaultQuota:
		return errQuota(m.api(), m.callType.metric(), e.config.projectNumber(parseAddress(call.Resource).project))
	case FaultUnavailable, FaultDrop:
		return errUnavailable()
	case FaultTimeout:
		return status.Error(codes.DeadlineExceeded, "Deadline expired before operation could complete.")
	case FaultSyncMutate:
		if call.Fault.canHit(m) {
			return status.Error(codes.Aborted, "sync mutate calls cannot be queued")
		}
	case FaultVanish:
		if call.Fault.canHit(m) {
			delete(e.operations, stringAt(call.Request.ProtoReflect(), m.nameField))
		}
	}
	return nil
}

// faultList is a flag value of comma-separated faults.
type faultList []Fault

func (l *faultList) Set(list string) error {
	for name := range strings.SplitSeq(list, ",") {
		fault, err := ParseFault(name)
		if err != nil {
			return err
		}
		*l = append(*l, fault)
	}
	return nil
}

func (l faultList) String() string {
	names := make([]string, len(l))
	for i, fault := range l {
		names[i] = string(fault)
	}
	return strings.Join(names, ",")
}

func (faultList) Type() string { return "kinds" }
