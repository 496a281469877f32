package engine

import (
	"context"
	"maps"
	"slices"

	"cloud.google.com/go/iam/apiv1/iampb"
	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/deploy/access"
	"github.com/runcue/runcue/internal/deploy/attach"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/deploy/snapshot"
	"github.com/runcue/runcue/internal/google/cloudrun"
	"github.com/runcue/runcue/internal/parallel"
)

// A liveReader reads live resources on demand and caches them, so that no resource is read twice.
type liveReader struct {
	connection
	inventory *cloudrun.Inventory
	// revisions holds the revisions that have been read. Their templates never change.
	revisions map[snapshot.RevisionID]*runpb.Revision
	// listed holds the locations that listBestEffort has covered.
	listed []addr.Location
}

func newLiveReader(conn connection) *liveReader {
	return &liveReader{connection: conn, inventory: conn.client.NewInventory(), revisions: map[snapshot.RevisionID]*runpb.Revision{}}
}

// newReader connects to the target. The caller must close the reader.
func (t Target) newReader(ctx context.Context, f *fleet.Fleet) (*liveReader, error) {
	conn, err := t.connect(ctx, f)
	if err != nil {
		return nil, err
	}
	return newLiveReader(conn), nil
}

// get returns the live version of a resource.
// The result is absent (see kind.Exists) if the resource has not been read or does not exist.
func (r *liveReader) get(res *fleet.Resource) kind.Root {
	return snapshot.Snapshot{Resources: r.inventory.Resources}.Get(res.ID)
}

// readFleet reads the live resources that are needed to plan the selection.
// If it learns project numbers, it compiles the fleet again with them. It returns the last compilation, which may have errors.
func (r *liveReader) readFleet(ctx context.Context, c compiled) (compiled, error) {
	numbers := map[string]string{}
	for !c.diags.HasErrors() {
		if err := r.readSelected(ctx, c); err != nil {
			return c, err
		}
		learned, contradictions, err := r.learnNumbers(ctx, c)
		c.diags = append(c.diags, contradictions...)
		before := len(numbers)
		maps.Copy(numbers, learned)
		if err != nil || len(numbers) == before {
			return c, err
		}
		c = c.from.compile(numbers) // real numbers may reveal new dependencies to read
	}
	return c, nil
}

// readSelected reads the selected resources and their dependencies. In two cases it reads the whole fleet.
// If a resource's access is derived from its callers, any resource may be a current or former caller.
// If a job has a skipped run, a rollback of any resource may have cancelled that run.
func (r *liveReader) readSelected(ctx context.Context, c compiled) error {
	needed := c.graph.Closure(c.selected)
	if err := r.inventory.Read(ctx, idsOf(c.fleet, needed)); err != nil {
		return err
	}
	dependsOnCallers := make([]bool, len(c.selected))
	parallel.For(len(c.selected), func(i int) { // this is the first use of the records, and decoding them is slow
		res := c.fleet.Resource(c.selected[i])
		dependsOnCallers[i] = access.DependsOnCallers(res, r.get(res))
	})
	hasSkippedRun := func(key string) bool { return plan.HasSkippedRun(r.get(c.fleet.Resource(key))) }
	if slices.Contains(dependsOnCallers, true) {
		r.listBestEffort(ctx, c.fleet, nil)
	} else if !slices.ContainsFunc(needed, hasSkippedRun) {
		return nil
	}
	return r.inventory.Read(ctx, idsOf(c.fleet, c.fleet.Keys()))
}

// readRevisions adds the revisions to live.
func (r *liveReader) readRevisions(ctx context.Context, live snapshot.Snapshot, ids []snapshot.RevisionID) error {
	revisions, err := parallel.ReadAll(ctx, ids, func(ctx context.Context, id snapshot.RevisionID) (*runpb.Revision, error) {
		return r.client.Revision(ctx, id.Owner, id.Name)
	})
	maps.Copy(live.Revisions, revisions)
	maps.Copy(r.revisions, revisions)
	return err
}

// readPolicies reads the IAM policies that are needed to plan the selected resources.
func (r *liveReader) readPolicies(ctx context.Context, c compiled, attachments []attach.Planner) (map[addr.ID]*iampb.Policy, error) {
	var withAccess []addr.ID
	for _, key := range c.selected {
		res := c.fleet.Resource(key)
		if access.NeedsPolicy(res, r.get(res), attach.AreDeclared(attachments, res)) {
			withAccess = append(withAccess, res.ID)
		}
	}
	return parallel.ReadAll(ctx, withAccess, r.client.Policy)
}

// readExecutions reads the job executions whose outcome is not recorded yet.
// It covers the selected jobs and the jobs that the selected resources depend on.
func (r *liveReader) readExecutions(ctx context.Context, c compiled) (map[addr.ID]*runpb.Execution, error) {
	names := map[addr.ID]string{}
	for _, key := range c.graph.Closure(c.selected) {
		res := c.fleet.Resource(key)
		if name := plan.UnconfirmedRun(res, r.get(res)); name != "" {
			names[res.ID] = name
		}
	}
	return parallel.ReadAll(ctx, slices.Collect(maps.Keys(names)), func(ctx context.Context, id addr.ID) (*runpb.Execution, error) {
		return r.client.Execution(ctx, id, names[id])
	})
}

// tryAll calls try concurrently for each distinct key, and returns the errors by key. A failure does not cancel the other calls.
func tryAll[K comparable](ctx context.Context, keys []K, try func(context.Context, K) error) map[K]error {
	failures, _ := parallel.ReadAll(ctx, keys, func(ctx context.Context, key K) (failure, _ error) { return try(ctx, key), nil })
	return failures
}
