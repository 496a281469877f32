package emulator

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"
)

const (
	toLatest   = runpb.TrafficTargetAllocationType_TRAFFIC_TARGET_ALLOCATION_TYPE_LATEST
	toRevision = runpb.TrafficTargetAllocationType_TRAFFIC_TARGET_ALLOCATION_TYPE_REVISION
)

// A failure is why a revision or a rollout did not become ready. Nil means that it did.
type failure struct {
	code    codes.Code
	reason  runpb.Condition_CommonReason
	message string
}

func (f *failure) status() *status.Status {
	if f == nil {
		return nil
	}
	return status.New(f.code, f.message)
}

func (f *failure) condition(conditionType string, at *timestamppb.Timestamp) *runpb.Condition {
	c := &runpb.Condition{Type: conditionType, State: runpb.Condition_CONDITION_SUCCEEDED, LastTransitionTime: at}
	if f != nil {
		c.State, c.Message = runpb.Condition_CONDITION_FAILED, f.message
		if f.reason != runpb.Condition_COMMON_REASON_UNDEFINED {
			c.Reasons = &runpb.Condition_Reason{Reason: f.reason}
		}
	}
	return c
}

// startRollout sets the end of the write just stored. It supersedes one in progress.
func (e *Emulator) startRollout(s *service, op *operation) {
	s.stopTimer()
	if e.config.has(SupersededAborts) {
		s.finishWaiting(status.New(codes.Aborted, "The operation was superseded by a later change."))
	}
	s.waiting = append(s.waiting, op)
	duration := e.config.rolloutTime(s.serviceName())
	if duration <= 0 {
		e.settle(s)
		return
	}
	var timer *time.Timer
	timer = time.AfterFunc(duration, func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		if s.timer == timer {
			e.settle(s)
		}
	})
	s.timer = timer
}

func (s *service) finishWaiting(err *status.Status) {
	for _, op := range s.waiting {
		op.finish(s.view, err)
	}
	s.waiting = nil
}

// settle ends the rollout in progress: revisions start or fail, and traffic moves if it can.
func (e *Emulator) settle(s *service) {
	s.stopTimer()
	now, st := timestamppb.New(e.tick()), s.status
	latest := s.revisions[len(s.revisions)-1]
	justCreated := latest.settled == nil
	e.startRevisions(s, now)
	st.LatestCreatedRevision = s.revisionName(latest)

	routes := s.unroutable(latest)
	if justCreated {
		routes = cmp.Or(latest.failure, routes)
	}
	if routes == nil {
		st.TrafficStatuses = e.trafficStatuses(s, latest)
	}
	s.failure = routes
	if !e.config.has(TrafficClearsFailure) {
		s.failure = cmp.Or(routes, latest.failure)
	}
	configurations := latest.failure.condition("ConfigurationsReady", latest.settled)
	if configurations.GetReason() == runpb.Condition_REVISION_FAILED {
		configurations.Reasons = nil
	}
	st.TerminalCondition = s.failure.condition("Ready", now)
	st.Conditions = []*runpb.Condition{routes.condition("RoutesReady", now), configurations}
	st.ObservedGeneration, st.Reconciling = st.GetGeneration(), false

	st.Uri, st.Urls = "", nil
	if !s.spec.GetDefaultUriDisabled() {
		st.Urls = []string{s.url(e.config.projectNumber(s.project))}
		if len(st.GetTrafficStatuses()) > 0 {
			st.Uri = "https://" + s.legacyHost()
			st.Urls = append(st.Urls, st.Uri)
		}
	}
	s.view = e.render(s.spec, st)
	s.finishWaiting(s.failure.status())
}

// startRevisions settles the new revisions, and the retired ones that now have a
// share or a tag. Only a revision that has one can become the latest ready one.
func (e *Emulator) startRevisions(s *service, now *timestamppb.Timestamp) {
	for i, r := range s.revisions {
		routed := slices.ContainsFunc(s.spec.GetTraffic(), func(t *runpb.TrafficTarget) bool {
			names := t.GetRevision() == r.id || t.GetType() != toRevision && i == len(s.revisions)-1
			return names && (t.GetPercent() > 0 || t.GetTag() != "")
		})
		if r.settled == nil || r.retired && routed && r.failure == nil {
			r.settled, r.retired = now, !routed
			r.failure = e.startRevision(s, r)
		}
		if r.failure == nil && !r.retired {
			s.status.LatestReadyRevision = s.revisionName(r)
		}
	}
}

// unroutable gives the reason why traffic cannot go where the spec sends it.
func (s *service) unroutable(latest *revision) *failure {
	for _, target := range s.spec.GetTraffic() {
		r := latest
		if target.GetType() == toRevision {
			r = s.findRevision(target.GetRevision())
		}
		if r == nil {
			return &failure{code: codes.FailedPrecondition, message: fmt.Sprintf(
				"Revision '%s' does not exist or is deleted. Update all traffic to route to currently available revisions.", target.GetRevision())}
		}
		if r.failure != nil {
			return r.failure
		}
	}
	return nil
}

// trafficStatuses reports the targets as the real API does, not in line with the
// spec: a revision's share and its first tag are one entry, and shares come first.
func (e *Emulator) trafficStatuses(s *service, latest *revision) []*runpb.TrafficTargetStatus {
	var statuses []*runpb.TrafficTargetStatus
	for _, target := range s.spec.GetTraffic() {
		id := target.GetRevision()
		if target.GetType() != toRevision && !e.config.has(BareLatestStatus) {
			id = latest.id
		}
		i := slices.IndexFunc(statuses, func(t *runpb.TrafficTargetStatus) bool {
			return t.GetType() == target.GetType() && t.GetRevision() == id && (t.GetTag() == "" || target.GetTag() == "")
		})
		if i < 0 {
			i, statuses = len(statuses), append(statuses, &runpb.TrafficTargetStatus{Type: target.GetType(), Revision: id})
		}
		statuses[i].Percent += target.GetPercent()
		if tag := target.GetTag(); tag != "" {
			statuses[i].Tag = tag
			if !s.spec.GetDefaultUriDisabled() {
				statuses[i].Uri = "https://" + tag + "---" + s.legacyHost()
			}
		}
	}
	slices.SortStableFunc(statuses, func(a, b *runpb.TrafficTargetStatus) int { return cmp.Compare(b.GetPercent(), a.GetPercent()) })
	return statuses
}
