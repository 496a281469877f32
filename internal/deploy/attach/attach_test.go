package attach_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/deploy/attach"
	"github.com/runcue/runcue/internal/deploy/record"
)

const field = "hooks"

// An operation logs its calls. One with the ID "refused" fails.
type operation struct {
	id  string
	log *[]string
}

func (o operation) Apply(context.Context) error {
	if *o.log = append(*o.log, o.id); o.id == "refused" {
		return errors.New("refused")
	}
	return nil
}

func (o operation) Reconcile(_ context.Context, recorded record.Attachments) (string, error) {
	if _, found := recorded[field][o.id]; found {
		return "", nil
	}
	*o.log = append(*o.log, o.id)
	return o.id + " was dropped", nil
}

// A planner writes each ID that it lists, and removes all others. The ID "pause" also has an urgent part.
type planner []string

func (planner) Field() string                       { return field }
func (p planner) Declared(*fleet.Resource) []string { return p }

func (p planner) Plan(owner attach.Owner, id string) (attach.Change, error) {
	entry := record.Attachment{Name: id}
	c := attach.Change{Operation: operation{id: id}, Diffs: make([]meaning.Difference, 1)}
	if owner.Config != nil && slices.Contains(p, id) {
		c.Entry = entry
	} else {
		c.Pending = entry
	}
	if id == "pause" {
		c.Urgent = new(c)
	}
	return c, nil
}

func recorded(ids string) record.Attachments {
	var a record.Attachments
	for id := range strings.FieldsSeq(ids) {
		a.Set(field, id, record.Attachment{Name: id})
	}
	return a
}

// describe lists the operations in the order in which they are applied, and then what the record says.
func describe(r attach.Result) string {
	var parts []string
	for i, operations := range [][]attach.Operation{r.Urgent, r.Writes, r.Removals} {
		for _, o := range operations {
			parts = append(parts, []string{"!", "+", "-"}[i]+o.(operation).id)
		}
	}
	if r.NeedsSecondWrite {
		parts = append(parts, fmt.Sprint(slices.Sorted(maps.Keys(r.Pending[field]))), "then")
	}
	parts = append(parts, fmt.Sprint(slices.Sorted(maps.Keys(r.Recorded[field]))))
	if len(r.Deferred) > 0 {
		parts = append(parts, "defers", strings.Join(r.Deferred, " "))
	}
	return strings.Join(parts, " ")
}

func TestDecide(t *testing.T) {
	for name, test := range map[string]struct {
		recorded, declared, want string
		awaitsPromotion, orphan  bool
	}{
		"nothing":               {want: "[]"},
		"a new one":             {declared: "a", want: "+a [a]"},
		"a new ID":              {recorded: "a", declared: "b", want: "+b -a [a b] then [b]"},
		"an orphan":             {recorded: "a", declared: "b", orphan: true, want: "-a [a] then []"},
		"before the promotion":  {recorded: "a", declared: "b c", awaitsPromotion: true, want: "[a] defers hooks"},
		"a pause does not wait": {recorded: "pause", declared: "pause", awaitsPromotion: true, want: "!pause [pause]"},
	} {
		owner := attach.Owner{Recorded: recorded(test.recorded)}
		if !test.orphan {
			owner.Config = &fleet.Resource{}
		}
		r, err := attach.Decide([]attach.Planner{planner(strings.Fields(test.declared))}, owner, test.awaitsPromotion)
		if got := describe(r); got != test.want || err != nil {
			t.Errorf("%s: got %q and %v, want %q", name, got, err, test.want)
		}
	}
}

func TestApplyStopsAtTheFirstFailure(t *testing.T) {
	var log []string
	err := attach.Apply(t.Context(), []attach.Operation{operation{"a", &log}, operation{"refused", &log}, operation{"b", &log}})
	if err == nil || !slices.Equal(log, []string{"a", "refused"}) {
		t.Errorf("it applied %q, and returned %v", log, err)
	}
}

func TestReconcileTakesBackWhatIsNoLongerRecorded(t *testing.T) {
	for _, test := range []struct{ annotation, takenBack, conflict string }{
		{record.Record{Attachments: recorded("a b")}.String(), "", ""},
		{record.Record{Attachments: recorded("a")}.String(), "b", "b was dropped"},
		{record.Record{}.String(), "a b", "a was dropped"},
		{`{"version": 99}`, "", ""}, // a newer format may list them
	} {
		var log []string
		read := func(context.Context) (kind.Root, error) {
			return &runpb.Service{Annotations: map[string]string{meaning.RecordAnnotation: test.annotation}}, nil
		}
		conflict, err := attach.Reconcile(t.Context(), []attach.Operation{operation{"a", &log}, operation{"b", &log}}, read)
		if strings.Join(log, " ") != test.takenBack || conflict != test.conflict || err != nil {
			t.Errorf("%+v: it took back %q, and returned %q and %v", test, log, conflict, err)
		}
	}
}
