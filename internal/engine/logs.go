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
	logTime          = 15 * time.Second
)

// logPauses holds the pause before each read of a failure's lines.
var logPauses = []time.Duration{0, time.Second, 4 * time.Second}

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
		secrets := slices.Concat(p.secrets(), change.SecretsIn(r.Step.Changes), change.SecretsOf(nil, r.Step.Spec.After, r.Step.Live))
		fetches.Go(func() { r.LogLines = p.conn.tail(ctx, *r.Log, r.Error, secrets) })
	}
	fetches.Wait()
}

// containerHasRun goes by the server's reason for a failure.
func containerHasRun(reason string) bool {
	return strings.Contains(reason, "failed to start") || strings.Contains(reason, "exit code")
}

// isLastLine reports whether the line is Cloud Run's own report of a container's end.
func isLastLine(line string) bool {
	return strings.HasPrefix(line, "Container called exit") || strings.HasPrefix(line, "Container terminated")
}

// tail reads the last lines of a failure, and hides the secrets in them. Lines take a moment to arrive. So if the
// reason for the failure says that a container has run, it asks again until the log shows the container's end.
func (c connection) tail(ctx context.Context, source logging.Source, reason string, secrets []string) []string {
	ctx, cancel := context.WithTimeout(ctx, logTime)
	defer cancel()
	var lines []string
	for _, pause := range logPauses {
		if transport.Sleep(ctx, pause) != nil {
			break
		}
		read, err := c.logs.Tail(ctx, source, logLines)
		if len(read) >= len(lines) {
			lines = read
		}
		if err != nil || !containerHasRun(reason) || slices.ContainsFunc(lines, isLastLine) {
			break
		}
	}
	return change.HideIn(lines, secrets)
}
