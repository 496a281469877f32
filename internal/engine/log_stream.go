package engine

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/diag"
	"github.com/runcue/runcue/internal/google/logging"
	"github.com/runcue/runcue/internal/parallel"
)

// defaultLogAge is how far back a search goes if it has no start time, revision or execution.
const defaultLogAge = 24 * time.Hour

// A LogStream reads the logs of some resources, with credentials hidden. The caller must call Close.
type LogStream struct {
	// Keys maps each selected resource to its key.
	Keys map[addr.ID]string
	// Since is the start of the searched period.
	Since time.Time

	reader  *logging.Reader
	secrets []string
	conn    connection
}

// Logs opens the logs of the selected resources. It fills in the query's resources, and its start time if that is zero.
// The stream is nil if there are errors.
func Logs(ctx context.Context, r Request, q logging.Query) (*LogStream, diag.List) {
	c := locate("logs", r.Config, r.Selection, needAddresses)
	if c.diags.HasErrors() {
		return nil, c.diags
	}
	s := &LogStream{Keys: map[addr.ID]string{}}
	q.Resources = idsOf(c.fleet, c.selected)
	for i, id := range q.Resources {
		if err := checkLogQuery(q, c.selected[i], id.Kind); err != nil {
			return nil, withError(c.diags, err)
		}
		s.Keys[id] = c.selected[i]
	}
	var err error
	if s.conn, err = r.Target.connect(ctx, c.fleet); err != nil {
		return nil, withError(c.diags, err)
	}
	subjects, _ := parallel.ReadAll(ctx, q.Resources, func(ctx context.Context, id addr.ID) (logSubject, error) {
		return s.conn.readLogSubject(ctx, id, q), nil
	})
	if ctx.Err() != nil {
		s.Close()
		return nil, withError(c.diags, context.Cause(ctx))
	}
	var specs []kind.Root
	var created time.Time
	for _, id := range q.Resources {
		specs, created = append(specs, subjects[id].specs...), cmp.Or(created, subjects[id].created)
	}
	c.diags = append(c.diags, logWarnings(q, subjects, created)...)
	q.Since = cmp.Or(q.Since, created, time.Now().Add(-defaultLogAge))
	s.Since, s.secrets, s.reader = q.Since, c.secretsWith(specs), s.conn.logs.NewReader(q)
	return s, c.diags
}

func checkLogQuery(q logging.Query, key string, k *kind.Kind) error {
	switch {
	case q.Revision != "" && !k.HasRevisions():
		return fmt.Errorf("%s is a job, which has no revisions; use --execution", key)
	case q.Execution != "" && k != kind.Job:
		return fmt.Errorf("%s is a %s, which has no executions; use --revision", key, k.Noun)
	}
	return nil
}

// A logSubject is what Cloud Run knows about a resource whose logs are read.
type logSubject struct {
	// specs holds the resource, and the containers of its revisions or executions. They are searched for credentials.
	specs   []kind.Root
	missing bool
	// created is the creation time of the revision or execution that the query names, or zero.
	created time.Time
	err     error
}

func (c connection) readLogSubject(ctx context.Context, id addr.ID, q logging.Query) logSubject {
	live, err := c.client.Get(ctx, id)
	if err != nil || !kind.Exists(live) {
		return logSubject{missing: err == nil, err: err}
	}
	s := logSubject{specs: []kind.Root{live}}
	var revisions []*runpb.Revision
	var executions []*runpb.Execution
	switch {
	case id.Kind.HasRevisions():
		revisions, s.err = c.client.Revisions(ctx, id)
	case q.Execution != "":
		executions, s.err = c.client.Executions(ctx, id)
	default:
		executions, s.err = c.client.RecentExecutions(ctx, id)
	}
	for _, r := range revisions {
		s.specs = append(s.specs, specWith(r.GetContainers()))
		if addr.ShortName(r.GetName()) == q.Revision {
			s.created = r.GetCreateTime().AsTime()
		}
	}
	for _, x := range executions {
		s.specs = append(s.specs, specWith(x.GetTemplate().GetContainers()))
		if addr.ShortName(x.GetName()) == q.Execution {
			s.created = x.GetCreateTime().AsTime()
		}
	}
	return s
}

// logWarnings reports what could not be found or read. None of it is an error, because logs outlive their resources.
func logWarnings(q logging.Query, subjects map[addr.ID]logSubject, created time.Time) diag.List {
	var diags diag.List
	var unreadable error
	for _, id := range q.Resources {
		unreadable = cmp.Or(unreadable, subjects[id].err)
		if subjects[id].missing {
			diags.Warnf("", diag.Pos{}, "", "%s does not exist, so it has logs only if it existed before", id.FullName())
		}
	}
	switch {
	case unreadable != nil:
		diags.Warnf("", diag.Pos{}, "", "credentials in the deployed settings may not be hidden: %v", unreadable)
	case !created.IsZero():
	case q.Revision != "":
		diags.Warnf("", diag.Pos{}, "", `there is no revision %q; "runcue revisions KEY" lists them`, q.Revision)
	case q.Execution != "":
		diags.Warnf("", diag.Pos{}, "", `there is no execution %q; "runcue executions KEY" lists them`, q.Execution)
	}
	return diags
}

// Recent returns the newest entries, oldest first, and reports whether there are more than limit. A limit of 0 returns all entries.
func (s *LogStream) Recent(ctx context.Context, limit int) (entries []logging.Entry, truncated bool, err error) {
	entries, truncated, err = s.reader.Recent(ctx, limit)
	return hideInEntries(entries, s.secrets), truncated, err
}

// Follow passes the entries that arrive after Recent to emit, and temporary errors to warn. It always ends with an error.
func (s *LogStream) Follow(ctx context.Context, emit func([]logging.Entry) error, warn func(error)) error {
	return s.reader.Follow(ctx, func(entries []logging.Entry) error { return emit(hideInEntries(entries, s.secrets)) }, warn)
}

// Close ends the connection.
func (s *LogStream) Close() { s.conn.close() }
