package engine

import (
	"context"
	"fmt"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/diag"
)

// Executions lists the executions of a job, newest first.
func Executions(ctx context.Context, r Request, key string) ([]*runpb.Execution, diag.List) {
	c, res := compileOne("executions", r.Config, key)
	if res == nil {
		return nil, c.diags
	}
	if res.Kind != kind.Job {
		return nil, withError(c.diags, fmt.Errorf(`%s is a %s, which has no executions; try "runcue revisions %[1]s"`, key, res.Kind.Noun))
	}
	conn, err := r.Target.connect(ctx, c.fleet)
	if err != nil {
		return nil, withError(c.diags, err)
	}
	defer conn.close()
	executions, err := conn.client.Executions(ctx, res.ID)
	if err == nil && len(executions) == 0 { // the API also returns an empty list for a job that does not exist
		_, err = conn.getExisting(ctx, res.ID)
	}
	return executions, withError(c.diags, err)
}
