package meaning

import (
	"cmp"
	"path"
	"slices"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/fleet"
)

// Reconciling reports whether a live service's last write is still rolling out.
func Reconciling(svc *runpb.Service) bool {
	state := svc.GetTerminalCondition().GetState()
	return svc.GetReconciling() || state == runpb.Condition_CONDITION_PENDING || state == runpb.Condition_CONDITION_RECONCILING
}

// Ready reports whether a live service's last write has succeeded. The observed
// generation cannot tell, since it catches up after a failure too.
func Ready(svc *runpb.Service) bool {
	return !Reconciling(svc) && svc.GetTerminalCondition().GetState() == runpb.Condition_CONDITION_SUCCEEDED
}

// Failed reports whether a live service's last write has ended without success.
func Failed(svc *runpb.Service) bool { return svc != nil && !Reconciling(svc) && !Ready(svc) }

// RevisionFailed reports whether the newest revision of a settled service never
// became ready. A service can also fail in its routing alone.
func RevisionFailed(svc *runpb.Service) bool {
	if svc == nil || Reconciling(svc) {
		return false
	}
	for _, c := range svc.GetConditions() {
		switch {
		case c.GetType() != "ConfigurationsReady":
		case c.GetState() == runpb.Condition_CONDITION_FAILED:
			return true
		case c.GetState() == runpb.Condition_CONDITION_SUCCEEDED:
			return false
		}
	}
	// The two also differ while a good revision has no traffic, so they come second.
	return Failed(svc) && svc.GetLatestCreatedRevision() != svc.GetLatestReadyRevision()
}

// Broken reports whether a settled service does not run what its spec says.
func Broken(svc *runpb.Service) bool { return Failed(svc) || RevisionFailed(svc) }

// Reason returns the server's explanation of a broken service.
func Reason(svc *runpb.Service) string {
	reason := svc.GetTerminalCondition().GetMessage()
	for _, c := range svc.GetConditions() {
		if c.GetState() == runpb.Condition_CONDITION_FAILED {
			reason = cmp.Or(reason, c.GetMessage())
		}
	}
	return cmp.Or(reason, "the server gives no reason")
}

// Serving returns where a live service's requests really go. After a failed
// rollout that is not what its traffic says. No revision in it is Latest.
func Serving(svc *runpb.Service) Routing {
	r := Routing{map[string]int32{}, map[string]string{}}
	for _, s := range svc.GetTrafficStatuses() {
		revision := ShortName(cmp.Or(s.GetRevision(), svc.GetLatestReadyRevision()))
		if revision != "" && s.GetPercent() > 0 {
			r.Split[revision] += s.GetPercent()
		}
		if revision != "" && s.GetTag() != "" {
			r.Tags[s.GetTag()] = revision
		}
	}
	return r
}

// Serves reports whether a live service answers requests.
func Serves(svc *runpb.Service) bool { return len(Serving(svc).Split) > 0 }

// ServesLatest reports whether any of a live service's requests really follow the latest revision.
func ServesLatest(svc *runpb.Service) bool {
	return slices.ContainsFunc(svc.GetTrafficStatuses(), func(s *runpb.TrafficTargetStatus) bool {
		return s.GetType() == runpb.TrafficTargetAllocationType_TRAFFIC_TARGET_ALLOCATION_TYPE_LATEST && s.GetPercent() > 0
	})
}

// URLs returns the deterministic URLs of a live service and of its tags, as far as they serve.
func URLs(id fleet.ID, svc *runpb.Service) (url string, tags map[string]string) {
	const longestLabel = 63
	a := fleet.Address{ID: id, Number: id.NumberIn(svc.GetUrls())}
	if a.Number == "" || !Serves(svc) {
		return "", nil
	}
	tags = map[string]string{}
	for tag := range Serving(svc).Tags {
		if len(tag+"---"+a.Name+"-"+a.Number) <= longestLabel {
			tags[tag] = a.TagURL(tag)
		}
	}
	return a.URL(), tags
}

// ShortName returns the last segment of a resource name, or "" for none.
func ShortName(resource string) string {
	if resource == "" {
		return ""
	}
	return path.Base(resource)
}
