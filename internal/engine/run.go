package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/deploy/change"
	"github.com/runcue/runcue/internal/diag"
	"github.com/runcue/runcue/internal/google/cloudrun"
	"github.com/runcue/runcue/internal/google/logging"
	"github.com/runcue/runcue/internal/google/transport"
)

// Overrides are settings that apply to a single manual execution of a job.
type Overrides struct {
	Env []*runpb.EnvVar
	// Args replaces the container's arguments, unless it is nil.
	Args []string
	// Container is the name of the container that gets Env and Args. If it is empty, the main container gets them.
	Container string
}

// An Execution is a manually started job execution, with an open connection for following it. The caller must call Close.
type Execution struct {
	Name string
	job  addr.ID
	// limit is the longest time that the execution can take.
	limit time.Duration
	// secrets are the values to hide in its log.
	secrets []string
	conn    connection
}

// Run starts the deployed job with the key. It needs only the job's address. The execution is nil if there are errors.
func Run(ctx context.Context, r Request, key string, overrides Overrides) (*Execution, diag.List) {
	c, res := compileOne("run", r.Config, key)
	if res == nil {
		return nil, c.diags
	}
	if res.Kind != kind.Job {
		return nil, withError(c.diags, fmt.Errorf("%s is a %s, and only a job can be run", key, res.Kind.Noun))
	}
	conn, err := r.Target.connect(ctx, c.fleet)
	if err != nil {
		return nil, withError(c.diags, err)
	}
	e := &Execution{job: res.ID, conn: conn}
	if !c.isUnconfigured() {
		e.secrets = c.from.source.Credentials()
	}
	if err := e.start(ctx, overrides); err != nil {
		conn.close()
		return nil, withError(c.diags, err)
	}
	return e, c.diags
}

func (e *Execution) start(ctx context.Context, overrides Overrides) error {
	live, err := e.conn.getExisting(ctx, e.job)
	if err != nil {
		return err
	}
	job := kind.AsJob(live)
	request, err := overrides.forJob(job)
	if err != nil {
		return err
	}
	e.limit = readiness.TimeLimit(job)
	given := &runpb.TaskTemplate{Containers: []*runpb.Container{{Env: overrides.Env, Args: overrides.Args}}}
	e.secrets = change.SecretsOf(e.secrets, job, &runpb.Job{Template: &runpb.ExecutionTemplate{Template: given}})
	e.Name, err = e.conn.client.Run(ctx, e.job, job, request)
	if err != nil && transport.MayHaveApplied(err) {
		return fmt.Errorf(`the job may have started, so the request is not sent again; see "runcue status" before you repeat it: %w`, err)
	}
	return err
}

// forJob returns the request overrides for the chosen container.
// It returns nil if there are none, because running a job with overrides requires an extra permission.
func (o Overrides) forJob(job *runpb.Job) (*runpb.RunJobRequest_Overrides, error) {
	if len(o.Env) == 0 && o.Args == nil {
		if o.Container != "" {
			return nil, errors.New("--container chooses which container gets --env and the arguments, but neither is given; all containers run")
		}
		return nil, nil
	}
	container, err := o.containerIn(kind.WorkloadOf(job))
	if err != nil {
		return nil, err
	}
	return &runpb.RunJobRequest_Overrides{ContainerOverrides: []*runpb.RunJobRequest_Overrides_ContainerOverride{
		{Name: container.GetName(), Env: o.Env, Args: o.Args, ClearArgs: o.Args != nil && len(o.Args) == 0},
	}}, nil
}

func (o Overrides) containerIn(w kind.Workload) (*runpb.Container, error) {
	if main := kind.Main(w); main != nil && o.Container == "" {
		return main, nil
	}
	var names []string
	for _, c := range w.GetContainers() {
		if o.Container != "" && c.GetName() == o.Container {
			return c, nil
		}
		names = append(names, cmp.Or(c.GetName(), "one without a name"))
	}
	if o.Container == "" {
		return nil, fmt.Errorf("cannot tell which container gets --env and the arguments; pass --container with one of %s",
			strings.Join(names, ", "))
	}
	return nil, fmt.Errorf("the deployed job has no container %q; it has %s", o.Container, strings.Join(names, ", "))
}

// Await returns the execution once it has ended, or nil if it has been deleted.
func (e *Execution) Await(ctx context.Context) (*runpb.Execution, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, e.limit,
		fmt.Errorf("gave up waiting after %v, the longest that the job's timeout and retries allow", e.limit))
	defer cancel()
	execution, err := e.conn.client.AwaitExecution(ctx, e.job, e.Name, cloudrun.TimeToAppear)
	if err != nil {
		return nil, fmt.Errorf(`%w: execution %s is still running; "gcloud run jobs executions cancel %[2]s --region %s --project %s" stops it`,
			err, e.Name, e.job.Region, e.job.Project)
	}
	return execution, nil
}

// LogLines returns the last lines of the execution's log, or nothing if the log cannot be read.
func (e *Execution) LogLines(ctx context.Context, ended *runpb.Execution) []string {
	source := logging.Source{Resource: e.job, Execution: e.Name, Since: ended.GetCreateTime().AsTime()}
	return e.conn.tail(ctx, source, readiness.ExecutionFailure(e.Name, ended), e.secrets)
}

// Close ends the connection.
func (e *Execution) Close() { e.conn.close() }
