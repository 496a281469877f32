package logging

import (
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/google/transport"
)

const (
	// callsPerMinute leaves a part of the quota of 60 to other readers. It covers all projects together,
	// because credentials with a quota project charge every call to that project.
	callsPerMinute = 50
	maxPageSize    = 1000
	// maxEmptyPages limits a search that keeps running out of time on the server.
	maxEmptyPages = 30
)

// retryPauses lists the delay before each retry of a page. Together they outlast the quota's window of a minute.
var retryPauses = []time.Duration{time.Second, 4 * time.Second, 10 * time.Second, 20 * time.Second, 30 * time.Second}

var errSlowSearch = errors.New("the search keeps timing out; try a shorter --since")

// A pager reads the pages of queries within the quota. It is not safe for concurrent use.
type pager struct {
	api *transport.Caller
	// answered holds the times at which the most recent calls ended, oldest first.
	answered []time.Time
}

type page struct {
	Entries       []apiEntry
	NextPageToken string
}

// list returns the entries of a query about one project. If limit is above zero, it returns at most that many of the newest entries.
// The result is in no particular order.
func (p *pager) list(ctx context.Context, q Query, limit int) ([]Entry, error) {
	project := q.Resources[0].Project
	body := listRequest{ResourceNames: []string{"projects/" + project}, Filter: q.filter(), OrderBy: "timestamp asc", PageSize: maxPageSize}
	if limit > 0 {
		body.OrderBy, body.PageSize = "timestamp desc", min(limit, maxPageSize)
	}
	var entries []Entry
	for empty := 1; empty <= maxEmptyPages; empty++ {
		next, err := p.fetch(ctx, project, body)
		if err != nil {
			return nil, fmt.Errorf("cannot read the logs of project %s: %w", project, err)
		}
		for _, e := range next.Entries {
			entries, empty = append(entries, e.decode(q.Resources)), 0
		}
		if limit > 0 && len(entries) >= limit {
			return entries[:limit], nil
		}
		if body.PageToken = next.NextPageToken; body.PageToken == "" {
			return entries, nil
		}
	}
	return nil, fmt.Errorf("cannot read the logs of project %s: %w", project, errSlowSearch)
}

// fetch reads one page, and retries a few times after a temporary failure.
func (p *pager) fetch(ctx context.Context, project string, body listRequest) (page, error) {
	r := transport.Request{Method: "ListLogEntries", Resource: "projects/" + project, Location: addr.Location{Project: project}}
	for try := 0; ; try++ {
		if err := p.awaitQuota(ctx); err != nil {
			return page{}, err
		}
		var result page
		err := p.api.Once(ctx, r, func(ctx context.Context) error { return p.api.PostJSON(ctx, "/v2/entries:list", body, &result) })
		p.answered = append(p.answered, time.Now())
		if !isTemporary(err) || try == len(retryPauses) {
			return result, err
		}
		if err := transport.Sleep(ctx, retryPauses[try]); err != nil {
			return page{}, err
		}
	}
}

func (p *pager) awaitQuota(ctx context.Context) error {
	if len(p.answered) < callsPerMinute {
		return nil
	}
	oldest := p.answered[0]
	p.answered = p.answered[1:]
	return transport.Sleep(ctx, time.Minute-time.Since(oldest))
}

func isTemporary(err error) bool {
	return transport.Unanswered(err) || transport.Is(err, codes.ResourceExhausted)
}
