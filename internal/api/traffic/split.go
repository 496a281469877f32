package traffic

import "cloud.google.com/go/run/apiv2/runpb"

// A Split maps each revision that receives traffic to its percentage.
type Split map[string]int32

// AllTo returns the split that sends all traffic to one revision.
func AllTo(revision string) Split { return Split{revision: 100} }

// Targets returns the split as a traffic list, with the largest share first.
func (s Split) Targets() []*runpb.TrafficTarget { return Routing{Split: s}.Targets() }

// Revisions returns the named revisions, sorted.
func (s Split) Revisions() []string { return Routing{Split: s}.Revisions() }

// Largest returns the revision with the largest share. The split must not be empty.
func (s Split) Largest() string { return s.Targets()[0].GetRevision() }
