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

// These limits are low because Cloud Logging allows only 60 read calls per minute for a whole project.
const (
	failuresWithLogs = 3
	logLines         = 20
	logTimeout       = 15 * time.Second
)

// logPauses lists the delay before each attempt to read a failure's log.
var logPauses = []time.Duration{0, time.Second, 4 * time.Second}

// AddLogLines adds the last log lines to the first few failed results. Logs that cannot be read quickly are left out.
func (p *Proposal) AddLogLines(ctx context.Context, results []apply.Result) {
	// Crashes go first. Other failures, such as a missing image, rarely have logs.
	var crashes, others []*apply.Result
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

// containerHasRun reports whether the server's failure message indicates that a container was started.
func containerHasRun(reason string) bool {
	return strings.Contains(reason, "failed to start") || strings.Contains(reason, "exit code")
}

// isLastLine reports whether line is the message that Cloud Run logs when a container exits.
func isLastLine(line string) bool {
	return strings.HasPrefix(line, "Container called exit") || strings.HasPrefix(line, "Container terminated")
}

// tail returns the last lines of a failure's log, with secrets hidden. Log entries arrive with a delay.
// If reason indicates that a container ran, tail retries until the log shows the container's exit.
func (c connection) tail(ctx context.Context, source logging.Source, reason string, secrets []string) []string {
	ctx, cancel := context.WithTimeout(ctx, logTimeout)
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
