package engine

import (
	"context"
	"maps"
	"slices"
	"sync"

	"cloud.google.com/go/iam/apiv1/iampb"
	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/config/compile"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/diag"
	"github.com/runcue/runcue/internal/google/cloudrun"
)

// A Request is what a command that reads live services was asked for.
type Request struct {
	Source    Source
	Selection Selection
	Target    Target
	plan.Options
}

// A Session is a compiled fleet with a connection, and what has been read
// through it. The zero Session has only Diagnostics. Close it when done.
type Session struct {
	*Compiled
	Plan *plan.Plan
	// Diagnostics holds all findings so far. After an error, the rest may be missing.
	Diagnostics diag.List

	request         Request
	loadDiagnostics diag.List // those about the files, which no evaluation repeats
	keys            []string  // the selected ones
	needs           need
	client          *cloudrun.Client
	survey          *cloudrun.Inventory
	swept           bool
	disconnect      func()
}

// Close ends the connection, if there is one.
func (s *Session) Close() {
	if s.disconnect != nil {
		s.disconnect()
	}
}

// run takes the steps in order, until one fails or reports an error.
func (s *Session) run(ctx context.Context, steps ...func(context.Context) error) *Session {
	for _, step := range steps {
		if err := step(ctx); err != nil {
			s.Diagnostics.Errorf("", diag.Pos{}, "", "%v", err)
		}
		if s.Diagnostics.HasErrors() {
			break
		}
	}
	return s
}

func (s *Session) compile(context.Context) error {
	source, diags := load(s.request.Source)
	s.loadDiagnostics, s.Diagnostics = diags, diags
	if source != nil {
		s.evaluate(source, nil)
	}
	return nil
}

// evaluate gives the session its fleet. Its diagnostics replace those of an earlier evaluation.
func (s *Session) evaluate(source *compile.Source, numbers map[string]string) {
	c, diags := evaluate(source, numbers)
	if diags.HasErrors() && s.needs != wholeFleet {
		c, diags = s.salvage(source, numbers, c, diags)
	}
	s.Compiled, s.Diagnostics = c, slices.Concat(s.loadDiagnostics, diags)
	switch {
	case c == nil:
	case s.needs == wholeFleet:
		s.keys, s.Diagnostics = c.selectAndCheck(s.request.Selection, s.Diagnostics)
	case !s.Diagnostics.HasErrors():
		s.keys, diags = c.Select(s.request.Selection)
		s.Diagnostics = append(s.Diagnostics, diags...)
	}
}

func (s *Session) connect(ctx context.Context) (err error) {
	if s.client, s.disconnect, err = s.request.Target.connect(ctx, s.Fleet); err == nil {
		s.survey = s.client.NewInventory()
	}
	return err
}

func (s *Session) ids(keys []string) []addr.ID {
	ids := make([]addr.ID, len(keys))
	for i, key := range keys {
		ids[i] = s.Fleet.Resource(key).ID
	}
	return ids
}

// whole reports whether the plan is for all of a named fleet, and so looks for leftovers.
func (s *Session) whole() bool { return s.Fleet.Name != "" && len(s.request.Selection.Only) == 0 }

// read reads the selected services and what they depend on. Where access
// follows the callers, any service may be one or have been one, so it reads all.
func (s *Session) read(ctx context.Context) error {
	needed := s.Graph.Closure(s.keys)
	if err := s.survey.Read(ctx, s.ids(needed)); err != nil {
		return err
	}
	if !slices.ContainsFunc(s.keys, func(key string) bool { return plan.AdmitsCallers(s.Fleet.Resource(key), s.live(key)) }) {
		return nil
	}
	if err := s.sweepOnce(ctx); err != nil {
		return err
	}
	return s.survey.Read(ctx, s.ids(s.Fleet.Keys()))
}

func (s *Session) live(key string) kind.Root {
	return plan.Live{Resources: s.survey.Resources}.Get(s.Fleet.Resource(key).ID)
}

func (s *Session) input() plan.Input {
	return plan.Input{
		Fleet: s.Fleet, Graph: s.Graph, Selected: s.keys, FindLeftovers: s.whole(), Options: s.request.Options,
		Live: plan.Live{Resources: s.survey.Resources, Revisions: map[plan.RevisionID]*runpb.Revision{}},
	}
}

func (s *Session) readPolicies(ctx context.Context) (map[addr.ID]*iampb.Policy, error) {
	keys := slices.DeleteFunc(slices.Clone(s.keys), func(key string) bool { return !plan.ManagesAccess(s.Fleet.Resource(key), s.live(key)) })
	return readAll(ctx, s.ids(keys), s.client.Policy)
}

func (s *Session) readRevisions(ctx context.Context, into plan.Live, ids []plan.RevisionID) error {
	revisions, err := readAll(ctx, ids, func(ctx context.Context, id plan.RevisionID) (*runpb.Revision, error) {
		return s.client.Revision(ctx, id.Service, id.Name)
	})
	maps.Copy(into.Revisions, revisions)
	return err
}

// readAll reads each distinct key, concurrently.
func readAll[K comparable, V any](ctx context.Context, keys []K, read func(context.Context, K) (V, error)) (map[K]V, error) {
	var mu sync.Mutex
	values := make(map[K]V, len(keys))
	for _, key := range keys {
		values[key] = *new(V)
	}
	err := cloudrun.Each(ctx, slices.Collect(maps.Keys(values)), func(ctx context.Context, key K) error {
		value, err := read(ctx, key)
		mu.Lock()
		defer mu.Unlock()
		values[key] = value
		return err
	})
	return values, err
}
