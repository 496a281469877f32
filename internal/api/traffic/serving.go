package traffic

import (
	"cmp"
	"slices"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
)

// Wanted returns where a spec, or a live service's spec, says that requests should go.
func Wanted(r kind.Root) Routing { return RoutingOf(TargetsOf(r)) }

// Serving returns where a live service's requests really go. After a failed
// rollout that is not what its traffic says. No revision in it is Latest.
func Serving(live kind.Root) Routing {
	r := Routing{Split{}, map[string]string{}}
	for _, s := range statusesOf(live) {
		revision := cmp.Or(addr.ShortName(s.GetRevision()), LatestReady(live))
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
func Serves(live kind.Root) bool { return len(Serving(live).Split) > 0 }

// ServesLatest reports whether any of a live service's requests really follow the latest revision.
func ServesLatest(live kind.Root) bool {
	return slices.ContainsFunc(statusesOf(live), func(s *runpb.TrafficTargetStatus) bool {
		return s.GetType() == runpb.TrafficTargetAllocationType_TRAFFIC_TARGET_ALLOCATION_TYPE_LATEST && s.GetPercent() > 0
	})
}

// Newest returns the short name of the revision that a live service made last,
// or "". The latest ready revision is an older one while this has no traffic.
func Newest(live kind.Root) string {
	return addr.ShortName(cmp.Or(kind.AsService(live).GetLatestCreatedRevision(), kind.AsPool(live).GetLatestCreatedRevision()))
}

// LatestReady returns the short name of the revision that Latest stands for, or "".
func LatestReady(live kind.Root) string {
	return addr.ShortName(cmp.Or(kind.AsService(live).GetLatestReadyRevision(), kind.AsPool(live).GetLatestReadyRevision()))
}

// ProjectNumber returns the number in a live service's deterministic URL, or "" if it shows none.
func ProjectNumber(id addr.ID, live kind.Root) string {
	return id.NumberIn(kind.AsService(live).GetUrls())
}

// URLs returns the deterministic URLs of a live service and of its tags, as far as they serve.
func URLs(id addr.ID, live kind.Root) (url string, tags map[string]string) {
	a := addr.Address{ID: id, Number: ProjectNumber(id, live)}
	if a.Number == "" || !Serves(live) {
		return "", nil
	}
	tags = map[string]string{}
	for tag := range Serving(live).Tags {
		if len(a.TagLabel(tag)) <= addr.LongestLabel {
			tags[tag] = a.TagURL(tag)
		}
	}
	return a.URL(), tags
}

// TagURL returns the URL of one of a live service's tags as the server gives it, or else the deterministic one, or "".
func TagURL(id addr.ID, live kind.Root, tag string) string {
	for _, s := range statusesOf(live) {
		if s.GetTag() == tag && s.GetUri() != "" {
			return s.GetUri()
		}
	}
	_, tags := URLs(id, live)
	return tags[tag]
}
