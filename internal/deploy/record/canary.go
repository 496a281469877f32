package record

import (
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/api/traffic"
)

// A Canary is a revision that has not been promoted. Each write of its traffic stores it anew.
type Canary struct {
	State CanaryState `json:"state"`
	// Stable is the revision that the traffic goes back to.
	Stable string `json:"stable"`
	// Revision is not known to the write that makes it, which gives the service this Generation.
	// Follows is the revision that was the newest before that write.
	Revision   string `json:"revision,omitempty"`
	Follows    string `json:"follows,omitempty"`
	Generation int64  `json:"generation,omitempty"`
	// Template is a digest of the template that was written.
	Template string `json:"template"`
	Tag      string `json:"tag"`
	// Split is the traffic as runcue has left it.
	Split traffic.Split `json:"split"`
	// Unchecked is set while it has a check to pass, until the write that follows that check.
	Unchecked bool `json:"unchecked,omitempty"`
	// Reason says why it has failed.
	Reason string `json:"reason,omitempty"`
}

// A CanaryState says what the next apply does with a canary.
type CanaryState string

// The states.
const (
	Running CanaryState = "running" // it goes on
	Held    CanaryState = "held"    // it stays, until someone promotes it or rolls it back
	Failed  CanaryState = "failed"  // its template is not tried again
)

// CanaryOf returns the canary on a live service, brought up to date with what others have done. It is
// nil if there is none, or if someone has sent all traffic to the latest revision.
func CanaryOf(live kind.Root) *Canary {
	c, split := Of(live).Canary, traffic.Wanted(live).Split
	if c == nil || split[traffic.Latest] == 100 {
		return nil
	}
	if c.Revision == "" && c.madeNewest(live) && readiness.Of(live) != readiness.Reconciling {
		c.Revision = traffic.Newest(live)
	}
	if c.Revision != "" {
		c.Generation = 0
	}
	if c.State == Running && c.Moved(live) {
		c.State = Held
	}
	return c
}

// Moved reports whether someone else has changed the split.
func (c *Canary) Moved(live kind.Root) bool { return !maps.Equal(c.Split, traffic.Wanted(live).Split) }

// Overtaken reports whether the newest revision is someone else's, or may be.
func (c *Canary) Overtaken(live kind.Root) bool {
	if c.Revision == "" {
		return !c.madeNewest(live)
	}
	return c.Revision != traffic.Newest(live)
}

// madeNewest reports whether the newest revision comes from the write that started the canary. After a later write, such as
// of a label, that takes two signs: the template is still the same, and the server has numbered no revision in between.
func (c *Canary) madeNewest(live kind.Root) bool {
	if c.Generation == live.GetGeneration() {
		return true
	}
	id, _ := addr.ParseID(live.GetName()) // with the wrong scope, the digests differ
	before, numbered := revisionNumber(id, c.Follows)
	newest, _ := revisionNumber(id, traffic.Newest(live))
	return numbered && newest == before+1 && c.Template == TemplateDigest(live, meaning.Scope{Project: id.Project, Region: id.Region})
}

// revisionNumber returns the 2 of web-00002-bcd.
func revisionNumber(service addr.ID, revision string) (int, bool) {
	digits, _, _ := strings.Cut(strings.TrimPrefix(revision, service.Name+"-"), "-")
	n, err := strconv.Atoi(digits)
	return n, err == nil
}

// Percent returns the share that the live service's spec gives the canary.
func (c *Canary) Percent(live kind.Root) int32 {
	if c.Revision == "" {
		return 0
	}
	return traffic.Wanted(live).Split[c.Revision]
}

// StepStart returns a time since which a live service's traffic has been as it is.
func StepStart(live kind.Root) time.Time {
	written, arrived := live.GetUpdateTime().AsTime(), live.GetTerminalCondition().GetLastTransitionTime().AsTime()
	if arrived.After(written) {
		return arrived
	}
	return written
}
