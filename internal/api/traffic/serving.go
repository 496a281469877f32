package traffic

import (
	"cmp"
	"slices"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
)

// Wanted returns the routing that a spec or a live service's traffic field requests.
func Wanted(r kind.Root) Routing { return RoutingOf(TargetsOf(r)) }

// Serving returns the routing that a live service actually uses. After a failed rollout, it differs from Wanted.
// Latest is always resolved to a revision name.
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

// ServesLatest reports whether any of a live service's actual traffic is allocated to Latest.
func ServesLatest(live kind.Root) bool {
	return slices.ContainsFunc(statusesOf(live), func(s *runpb.TrafficTargetStatus) bool {
		return s.GetType() == runpb.TrafficTargetAllocationType_TRAFFIC_TARGET_ALLOCATION_TYPE_LATEST && s.GetPercent() > 0
	})
}

// Newest returns the short name of a live service's latest created revision, or "".
// While that revision has no traffic, the latest ready revision is an older one.
func Newest(live kind.Root) string {
	return addr.ShortName(cmp.Or(kind.AsService(live).GetLatestCreatedRevision(), kind.AsPool(live).GetLatestCreatedRevision()))
}

// LatestReady returns the short name of the latest ready revision, or "".
func LatestReady(live kind.Root) string {
	return addr.ShortName(cmp.Or(kind.AsService(live).GetLatestReadyRevision(), kind.AsPool(live).GetLatestReadyRevision()))
}

// ProjectNumber returns the number in a live service's deterministic URL, or "" if it shows none.
func ProjectNumber(id addr.ID, live kind.Root) string {
	return id.NumberIn(kind.AsService(live).GetUrls())
}

// URLs returns the deterministic URLs of a live service and of its tags. It omits URLs that do not serve requests.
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

// TagURL returns the URL that the server reports for a live service's tag. It falls back to the deterministic URL, and then to "".
func TagURL(id addr.ID, live kind.Root, tag string) string {
	for _, s := range statusesOf(live) {
		if s.GetTag() == tag && s.GetUri() != "" {
			return s.GetUri()
		}
	}
	_, tags := URLs(id, live)
	return tags[tag]
}
