package conformance

import (
	"net/http"
	"path"
	"strings"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/google/check"
)

// taggedStatus returns the traffic status that has the tag, or nil.
func taggedStatus(s *runpb.Service, tag string) *runpb.TrafficTargetStatus {
	for _, target := range s.GetTrafficStatuses() {
		if target.GetTag() == tag {
			return target
		}
	}
	return nil
}

// askIdleTagStays sends the write that starts a canary.
func askIdleTagStays(p *probe) answer {
	before := p.createService(hello("1"))
	s := hello("2")
	s.Traffic = append(pinnedTo(before), toLatest(0, "next"))
	after := p.updateService(s)

	latestReady, tagged := path.Base(after.GetLatestReadyRevision()), taggedStatus(after, "next")
	switch {
	case tagged == nil:
		return neither("the tag has no traffic status")
	case tagged.GetRevision() != "" && tagged.GetRevision() != latestReady:
		return neither("the tag is on %s, but the latest ready revision is %s", tagged.GetRevision(), latestReady)
	case after.GetLatestReadyRevision() == before.GetLatestReadyRevision():
		return on("the tag and latestReadyRevision stayed on the old revision")
	}
	return off("the tag and latestReadyRevision moved to the new revision")
}

func askTrafficClearsFailure(p *probe) answer {
	good := p.createService(hello("1"))
	p.startUpdate(serviceOf(&runpb.Container{Image: missingImage}))
	p.require(!isReady(settled(p, p.service)), "a missing image did not fail the rollout")
	p.startUpdate(&runpb.Service{Traffic: pinnedTo(good)}, "traffic")
	if isReady(settled(p, p.service)) {
		return on("the service is ready once its traffic is pinned to the good revision")
	}
	return off("the service stays failed with its traffic pinned to the good revision")
}

func askIdleRevisionStarts(p *probe) answer {
	s := serviceOf(crashing())
	s.Traffic = pinnedTo(p.createService(hello("1")))
	p.startUpdate(s)
	name := settled(p, p.service).GetLatestCreatedRevision()
	var readiness *runpb.Condition
	p.await(func() bool {
		readiness = conditionOf(p.revision(name).GetConditions(), "Ready")
		return hasEnded(readiness)
	})
	if readiness.GetState() == failed {
		return on("a container that crashes failed its revision at 0%%")
	}
	return off("a container that would crash passed at 0%%")
}

// askLateTagURL sends no ID token. A private service denies such a request if the URL exists, and returns 404 if it does not.
func askLateTagURL(p *probe) answer {
	get := func(url string) int {
		code, err := check.New(p.runcue.Conn()).Get(p.ctx, url, "")
		p.check(err)
		return code
	}
	p.createService(hello("1"))
	s := hello("1")
	s.Traffic = []*runpb.TrafficTarget{toLatest(100, "new")}
	url := taggedStatus(p.updateService(s), "new").GetUri()
	p.require(strings.HasPrefix(url, "https://new---"), "the tag's URL is %q", url)

	if code := get(url); code != http.StatusNotFound {
		if get(strings.Replace(url, "new---", "none---", 1)) != http.StatusNotFound {
			return inconclusive("without an ID token, a tag that does not exist is no 404 either")
		}
		return off("the first request got %d", code)
	}
	p.await(func() bool { return get(url) != http.StatusNotFound })
	return on("the first request got 404, and a later one did not")
}

func askBareLatestStatus(p *probe) answer {
	s := p.createService(hello("1"))
	switch revision := first(s.GetTrafficStatuses()).GetRevision(); {
	case len(s.GetTrafficStatuses()) == 1 && revision == "":
		return on("the status names no revision")
	case revision == path.Base(s.GetLatestReadyRevision()):
		return off("the status names its revision")
	}
	return neither("the statuses are %v", s.GetTrafficStatuses())
}
