package conformance

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"time"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/canary"
	"github.com/runcue/runcue/internal/google/transport"
)

// hasStarted reports whether Cloud Monitoring has a startup of the probe's service, in a query that filters on
// field=value. It uses the startup metric because the service is private and receives no requests.
func hasStarted(p *probe, api *transport.Caller, field, value string) bool {
	const filter = `metric.type="run.googleapis.com/container/startup_latencies" AND resource.labels.service_name=%q AND %s=%q`
	now := time.Now().UTC()
	query := url.Values{
		"filter":                         {fmt.Sprintf(filter, p.id, field, value)},
		"interval.startTime":             {now.Add(-time.Hour).Format(time.RFC3339)},
		"interval.endTime":               {now.Format(time.RFC3339)},
		"aggregation.alignmentPeriod":    {"60s"},
		"aggregation.perSeriesAligner":   {"ALIGN_DELTA"},
		"aggregation.crossSeriesReducer": {"REDUCE_SUM"},
	}
	var page struct{ TimeSeries []json.RawMessage }
	r := transport.Request{Method: "ListTimeSeries", Resource: "projects/" + p.project, Location: addr.Location{Project: p.project}}
	p.check(api.Do(p.ctx, r, func(ctx context.Context) error {
		return api.GetJSON(ctx, "/v3/"+r.Resource+"/timeSeries?"+query.Encode(), &page)
	}))
	return len(page.TimeSeries) > 0
}

func askLabelMatchesProjectNumber(p *probe) answer {
	const label = "resource.labels.project_id"
	p.startService(hello("1"))
	ready(p, p.service)
	api := p.runcue.Conn().Caller(transport.API{Host: "monitoring.googleapis.com"})
	defer api.Close()

	deadline, shown := time.Now().Add(canary.MetricsLag), false
	p.await(func() bool {
		shown = hasStarted(p, api, label, p.project)
		return shown || time.Now().After(deadline)
	})
	switch {
	case !shown:
		return inconclusive("the metrics did not show the service's start in time")
	case !hasStarted(p, api, "project", p.project):
		return neither("the project selector, which runcue uses, does not match the project's ID")
	case !hasStarted(p, api, "project", p.site.number):
		return neither("the project selector, which runcue uses, does not match the project's number")
	case hasStarted(p, api, label, p.site.number):
		return on("the project's number matches both the project selector and the label")
	}
	return off("the project's number matches the project selector, but not the label")
}
