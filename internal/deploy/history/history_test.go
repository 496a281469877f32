package history

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/runcue/runcue/internal/deploy/rollout"
)

func at(second int64) time.Time { return time.Unix(second, 0) }

// released returns an entry of the release with the ID "1".
func released(second int64, by string, outcome Outcome) rollout.Entry {
	return rollout.Entry{Release: rollout.Release{ID: "1"}, Time: at(second), By: by, Outcome: outcome}
}

// hidden returns the entry of a release whose time another tool's write has hidden.
func hidden(id string, after int64) rollout.Entry {
	return rollout.Entry{Release: rollout.Release{ID: id, After: at(after)}, Outcome: rollout.Served}
}

func summary(e Event) string {
	name := map[EventType]string{Release: e.ID + " " + string(e.Outcome()), Rollback: "rollback", EndOfRollback: "end", OtherDeploy: "other"}
	when := map[bool]string{false: "at", true: "after"}
	return fmt.Sprintf("%s %s %d by %v on %d", name[e.Type], when[e.TimeIsEstimate], e.Time.Unix(), e.By, len(e.Changes))
}

func TestOf(t *testing.T) {
	type entries = []rollout.Entry
	type rollbacks = []rollout.RollbackEntry
	external := rollout.Entry{External: true, Revision: "web-other", Outcome: rollout.Served}
	first := released(10, "ann", rollout.Served)
	for name, c := range map[string]struct {
		api, web rollout.State
		want     []string
	}{
		"a release has the earliest time, every account and the worst outcome": {
			api:  rollout.State{History: entries{released(12, "bob", rollout.FailedCanary)}},
			web:  rollout.State{History: entries{first}},
			want: []string{"1 failedCanary at 10 by [bob ann] on 2"},
		},
		"only the last attempt counts": {
			web:  rollout.State{History: entries{first, released(5, "ann", rollout.Failed)}},
			want: []string{"1 served at 5 by [ann] on 2"},
		},
		"a known time replaces an estimate": {
			api: rollout.State{History: entries{hidden("1", 3)}}, web: rollout.State{History: entries{first}},
			want: []string{"1 served at 10 by [ann] on 2"},
		},
		"an estimate keeps the order of the record": {
			web:  rollout.State{History: entries{external, hidden("2", 3), first}},
			want: []string{"other after 10 by [] on 1", "2 served after 10 by [] on 1", "1 served at 10 by [ann] on 1"},
		},
		"a revision from before the first release is no deploy": {
			web:  rollout.State{History: entries{released(10, "ann", ""), external}},
			want: []string{"1 updated at 10 by [ann] on 1"},
		},
		"the old target of a rollback is no deploy": {
			web:  rollout.State{History: entries{external, first}, Rollbacks: rollbacks{{Started: at(20), To: "web-other"}}},
			want: []string{"rollback after 20 by [] on 1", "1 served at 10 by [ann] on 1"},
		},
		"rollbacks are grouped by command, and ordered by the server's clock": {
			api:  rollout.State{Rollbacks: rollbacks{{Started: at(2), Time: at(30), By: "eve", Ends: true}, {Started: at(1), Time: at(21)}}},
			web:  rollout.State{History: entries{first}, Rollbacks: rollbacks{{Started: at(1), Time: at(20), By: "bob"}}},
			want: []string{"end at 30 by [eve] on 1", "rollback at 20 by [bob] on 2", "1 served at 10 by [ann] on 1"},
		},
	} {
		var got []string
		for _, e := range Of([]Resource{{Key: "web", FullName: "web", State: c.web}, {Key: "api", FullName: "api", State: c.api}}).Events {
			got = append(got, summary(e))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
