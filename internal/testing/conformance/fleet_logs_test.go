package conformance

import (
	"path"
	"strings"
	"time"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/google/logging"
	"github.com/runcue/runcue/internal/google/transport"
)

// logs checks "runcue executions", each filter of "runcue logs", and the query of --follow.
func (rel *release) logs(p *probe) string {
	const exitLine, tries, pause = "Container called exit(0)", 12, 10 * time.Second
	name := path.Base(first(rel.executions(p)).GetName())
	listed := rel.runcue(p, "executions", "migrate")
	p.require(strings.Contains(listed, name) && strings.Contains(listed, "succeeded"), "runcue lists these executions:\n%s", listed)

	for try := 1; !strings.Contains(rel.runcue(p, "logs", "migrate", "--execution", name), exitLine); try++ {
		p.require(try < tries, "the log of %s lacks %q", name, exitLine)
		p.check(transport.Sleep(p.ctx, pause))
	}
	merged := rel.runcue(p, "logs", "migrate", "api", "--limit", "0")
	p.require(strings.Contains(merged, exitLine), "the merged log lacks %q:\n%s", exitLine, merged)
	severe := rel.runcue(p, "logs", "api", "--revision", rel.stable, "--severity", "emergency")
	p.require(strings.Contains(severe, "No matching entries"), "--severity let these entries through:\n%s", severe)
	rel.pollLogs(p)
	return "the execution is listed, and its log was found by name and by receive time"
}

// pollLogs makes the query that --follow polls with.
func (rel *release) pollLogs(p *probe) {
	client := logging.New(p.runcue.Conn())
	defer client.Close()
	id, _ := addr.ParseID(rel.fleet.job.name())
	since := time.Now().Add(-time.Hour)
	entries, _, err := client.NewReader(logging.Query{Resources: []addr.ID{id}, Since: since, ReceivedSince: since}).Recent(p.ctx, 1)
	p.check(err)
	p.require(len(entries) == 1 && entries[0].Resource == id, "a query by receive time returned %v", entries)
}
