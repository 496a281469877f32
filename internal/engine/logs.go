package engine

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/runcue/runcue/internal/deploy/apply"
	"github.com/runcue/runcue/internal/deploy/change"
	"github.com/runcue/runcue/internal/google/logging"
	"github.com/runcue/runcue/internal/google/transport"
)

// Logging allows a project 60 calls a minute, shared by all its readers.
const (
	failuresWithLogs = 3
	logLines         = 20
	logTries         = 3
	logTime          = 4 * time.Second
)

// AddLogLines fills in the last lines of the first few failures. What cannot be read soon is left out.
func (p *Proposal) AddLogLines(ctx context.Context, results []apply.Result) {
	var crashes, others []*apply.Result // the others, such as a missing image, seldom have lines
	for i, r := range results {
		switch {
		case r.Log == nil:
		case containerHasRun(r.Error):
			crashes = append(crashes, &results[i])
		default:
			others = append(others, &results[i])
		}
	}
	failures := slices.Concat(crashes, others)
	var fetches sync.WaitGroup
	for _, r := range failures[:min(len(failures), failuresWithLogs)] {
		fetches.Go(func() { r.LogLines = p.conn.tail(ctx, *r.Log, r.Error, slices.Concat(r.Step.Secrets(), p.secrets())) })
	}
	fetches.Wait()
}

// containerHasRun goes by the server's reason for a failure.
func containerHasRun(reason string) bool {
	return strings.Contains(reason, "failed to start") || strings.Contains(reason, "exit code")
}

// tail reads the last lines of a failure, and hides the secrets in them. Lines take a moment
// to arrive, so it asks again if the reason for the failure says that a container has run.
func (c connection) tail(ctx context.Context, source logging.Source, reason string, secrets []string) []string {
	ctx, cancel := context.WithTimeout(ctx, logTime)
	defer cancel()
	for try := range logTries {
		if try > 0 && transport.Sleep(ctx, time.Second) != nil {
			break
		}
		lines, err := c.logs.Tail(ctx, source, logLines)
		if len(lines) > 0 || err != nil || !containerHasRun(reason) {
			return change.HideIn(lines, secrets)
		}
	}
	return nil
}
