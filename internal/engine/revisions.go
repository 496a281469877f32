package engine

import (
	"context"
	"fmt"

	"github.com/runcue/runcue/internal/deploy/release"
	"github.com/runcue/runcue/internal/diag"
)

// Revisions lists the revisions of a service or a worker pool, the newest first.
func Revisions(ctx context.Context, r Request, key string) ([]release.Revision, diag.List) {
	c, res := compileOne("revisions", r.Config, key)
	if res == nil {
		return nil, c.diags
	}
	if !res.Kind.HasRevisions() {
		return nil, withError(c.diags, fmt.Errorf(`%s is a job, which has no revisions; "runcue executions %[1]s" lists its executions`, key))
	}
	conn, err := r.Target.connect(ctx, c.fleet)
	if err != nil {
		return nil, withError(c.diags, err)
	}
	defer conn.close()
	live, err := conn.getExisting(ctx, res.ID)
	if err != nil {
		return nil, withError(c.diags, err)
	}
	revisions, err := conn.client.Revisions(ctx, res.ID)
	return release.DescribeRevisions(live, revisions), withError(c.diags, err)
}
