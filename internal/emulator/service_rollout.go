package emulator

import (
	"cmp"
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/timestamppb"
)

const (
	toLatest   = runpb.TrafficTargetAllocationType_TRAFFIC_TARGET_ALLOCATION_TYPE_LATEST
	toRevision = runpb.TrafficTargetAllocationType_TRAFFIC_TARGET_ALLOCATION_TYPE_REVISION
)

// settle starts the revisions, and moves the traffic if it can.
func (s *service) settle(now *timestamppb.Timestamp) *failure {
	latest := s.resource.latestRevision()
	latestIsNew := latest.settled == nil
	s.startRevisions(now)
	s.status.LatestCreatedRevision = s.resource.revisionName(latest)

	routesFailure := s.checkRoutes()
	if latestIsNew {
		routesFailure = cmp.Or(latest.failure, routesFailure)
	}
	if routesFailure == nil {
		s.status.TrafficStatuses = s.trafficStatuses()
		s.moveRoutes()
	}
	s.updateURLs()

	configurations := latest.failure.condition("ConfigurationsReady", latest.settled)
	if configurations.GetReason() == runpb.Condition_REVISION_FAILED {
		configurations.Reasons = nil
	}
	s.status.Conditions = []*runpb.Condition{routesFailure.condition("RoutesReady", now), configurations}
	if s.emulator.config.has(TrafficClearsFailure) {
		return routesFailure
	}
	return cmp.Or(routesFailure, latest.failure)
}

// startRevisions starts new revisions, and retired revisions that now have traffic or a tag. Only a revision with
// traffic or a tag can become the latest ready revision.
func (s *service) startRevisions(now *timestamppb.Timestamp) {
	for _, rev := range s.resource.revisions {
		routed := slices.ContainsFunc(s.stored().GetTraffic(), func(target *runpb.TrafficTarget) bool {
			return s.revisionOf(target) == rev && s.starts(target)
		})
		if rev.settled == nil || rev.retired && routed && rev.failure == nil {
			rev.settled = now
			rev.retired = !routed
			rev.failure = s.start(rev)
		}
		if rev.failure == nil && !rev.retired {
			s.status.LatestReadyRevision = s.resource.revisionName(rev)
		}
	}
}

// starts reports whether a traffic target causes its revision to start.
func (s *service) starts(target *runpb.TrafficTarget) bool {
	tagStarts := target.GetType() == toRevision || !s.emulator.config.has(IdleTagStays)
	return target.GetPercent() > 0 || target.GetTag() != "" && tagStarts
}

// start checks a revision and simulates starting its containers. If several containers crash, the failure describes the last.
func (s *service) start(rev *revision) *failure {
	if f := s.emulator.checkWorkload(s.resource.address.project, rev.template); f != nil {
		return f
	}
	if rev.retired && !s.emulator.config.has(IdleRevisionStarts) {
		return nil
	}
	for _, c := range slices.Backward(rev.template.GetContainers()) {
		if s.emulator.crashes(c) {
			s.emulator.logCrash(s.resource, rev.id)
			return &failure{codes.FailedPrecondition, runpb.Condition_REVISION_FAILED, fmt.Sprintf(
				"Revision '%s' is not ready and cannot serve traffic. The user-provided container failed to start and listen on the port "+
					"defined provided by the PORT=%d environment variable within the allocated timeout.", rev.id, portOf(c))}
		}
	}
	return nil
}

// revisionOf returns the revision that a target sends traffic to, or nil if there is no such revision.
func (s *service) revisionOf(target *runpb.TrafficTarget) *revision {
	if target.GetType() == toRevision {
		return s.resource.findRevision(target.GetRevision())
	}
	return s.resource.latestRevision()
}

// servedBy returns the revision that serves a target's requests. If a tag did not cause the latest revision to start,
// the tag stays on the latest ready revision.
func (s *service) servedBy(target *runpb.TrafficTarget) *revision {
	rev := s.revisionOf(target)
	if ready := s.resource.findRevision(path.Base(s.status.GetLatestReadyRevision())); rev.retired && target.GetTag() != "" && ready != nil {
		return ready
	}
	return rev
}

// moveRoutes updates the serving routes to match the traffic in the spec.
func (s *service) moveRoutes() {
	var routes []route
	late := map[string]bool{}
	for _, target := range s.stored().GetTraffic() {
		r := route{revision: s.servedBy(target), percent: target.GetPercent(), tag: target.GetTag()}
		routes = append(routes, r)
		if r.tag != "" && s.emulator.config.has(LateTagURL) {
			late[r.tag] = s.lateTags[r.tag] || s.revisionAt(r.tag) != r.revision
		}
	}
	s.routes, s.lateTags = routes, late
	s.updateFlows(time.Now())
}

// checkRoutes returns the reason why traffic cannot go where the spec sends it, or nil.
func (s *service) checkRoutes() *failure {
	for _, target := range s.stored().GetTraffic() {
		if f := checkTarget(s.revisionOf(target), target.GetRevision()); f != nil {
			return f
		}
	}
	return nil
}

// trafficStatuses returns the traffic statuses as the real API reports them. They do not correspond one to one with the spec's
// targets. A revision's percentage and its first tag are merged into one entry, and larger percentages come first.
func (s *service) trafficStatuses() []*runpb.TrafficTargetStatus {
	var statuses []*runpb.TrafficTargetStatus
	for _, target := range s.stored().GetTraffic() {
		id := target.GetRevision()
		if target.GetType() != toRevision && !s.emulator.config.has(BareLatestStatus) {
			id = s.servedBy(target).id
		}
		i := slices.IndexFunc(statuses, func(t *runpb.TrafficTargetStatus) bool {
			return t.GetType() == target.GetType() && t.GetRevision() == id && (t.GetTag() == "" || target.GetTag() == "")
		})
		if i < 0 {
			i = len(statuses)
			statuses = append(statuses, &runpb.TrafficTargetStatus{Type: target.GetType(), Revision: id})
		}
		statuses[i].Percent += target.GetPercent()
		if tag := target.GetTag(); tag != "" {
			statuses[i].Tag = tag
			statuses[i].Uri = s.tagURL(tag)
		}
	}
	slices.SortStableFunc(statuses, func(a, b *runpb.TrafficTargetStatus) int { return cmp.Compare(b.GetPercent(), a.GetPercent()) })
	return statuses
}

// updateURLs sets the service's URLs. The legacy URL is added only once the service is serving traffic.
func (s *service) updateURLs() {
	s.status.Uri, s.status.Urls = "", nil
	if s.stored().GetDefaultUriDisabled() {
		return
	}
	s.status.Urls = []string{s.url()}
	if len(s.status.GetTrafficStatuses()) > 0 {
		s.status.Uri = "https://" + s.legacyHost()
		s.status.Urls = append(s.status.Urls, s.status.Uri)
	}
	s.indexURLs()
}

func (s *service) indexURLs() {
	for _, url := range s.status.GetUrls() {
		s.emulator.servicesByURL[url] = s.resource.address.name()
	}
}

// url is the deterministic URL of the service.
func (s *service) url() string {
	a := s.resource.address
	return fmt.Sprintf("https://%s-%s.%s.run.app", a.id, s.emulator.config.projectNumber(a.project), a.region)
}

func (s *service) tagURL(tag string) string {
	if s.stored().GetDefaultUriDisabled() {
		return ""
	}
	return "https://" + tag + "---" + s.legacyHost()
}

// legacyHost is the older host name, with a hash of the project and a code for the region.
func (s *service) legacyHost() string {
	a := s.resource.address
	sum := sha256.Sum256([]byte(a.project))
	hash := strings.ToLower(base32.StdEncoding.EncodeToString(sum[:])[:10])
	area, direction, _ := strings.Cut(a.region, "-")
	return fmt.Sprintf("%s-%s-%.1s%.1s.a.run.app", a.id, hash, area, direction)
}
