package rollout

import (
	"time"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/api/traffic"
)

// Live is what Cloud Run shows of a resource, as far as rollouts depend on it.
type Live struct {
	IsJob      bool
	Status     readiness.State
	Generation int64
	UpdateTime time.Time
	Modifier   string
	// Images are those of the resource's template.
	Images []Image
	// Newest is the revision that was created last, and LatestReady the one that traffic to "latest" goes to.
	Newest, LatestReady string
	// Wanted is the routing in the resource's spec, and Serving is where requests really go.
	Wanted  traffic.Routing
	Serving traffic.Split
}

// LiveOf reads a resource, which may be absent.
func LiveOf(r kind.Root) Live {
	return Live{
		IsJob: !kind.Of(r).HasRevisions(), Status: readiness.Of(r),
		Generation: r.GetGeneration(), UpdateTime: r.GetUpdateTime().AsTime(), Modifier: r.GetLastModifier(),
		Images: ImagesOf(kind.WorkloadOf(r)), Newest: traffic.Newest(r), LatestReady: traffic.LatestReady(r),
		Wanted: traffic.Wanted(r), Serving: traffic.Serving(r).Split,
	}
}

// share returns the percentage that the spec gives a revision, by name or as the latest one.
func (l Live) share(revision string) int32 {
	switch revision {
	case "":
		return 0
	case l.Newest:
		return l.Wanted.Split[revision] + l.Wanted.Split[traffic.Latest]
	}
	return l.Wanted.Split[revision]
}

func (l Live) isAtRest() bool {
	return l.Status != readiness.Reconciling && l.Status != readiness.Missing
}
