package conformance

import (
	"cloud.google.com/go/scheduler/apiv1/schedulerpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/fieldmaskpb"
)

// regionWithoutScheduler has Cloud Run, and has been reported to lack Cloud Scheduler.
const regionWithoutScheduler = "europe-north1"

// yearly returns a schedule that is due on 1 January. It would call a service of this project that does not exist.
func yearly(p *probe) *schedulerpb.Job {
	target := &schedulerpb.HttpTarget{Uri: p.unusedURL()}
	return &schedulerpb.Job{Name: p.name(), Schedule: "0 0 1 1 *", Target: &schedulerpb.Job_HttpTarget{HttpTarget: target}}
}

func (p *probe) schedule() *schedulerpb.Job {
	schedule, err := p.schedules.GetJob(p.ctx, &schedulerpb.GetJobRequest{Name: p.name()})
	p.check(err)
	return schedule
}

func (p *probe) tryCreateSchedule(sent *schedulerpb.Job) error {
	return errorOf(p.schedules.CreateJob(p.ctx, &schedulerpb.CreateJobRequest{Parent: p.parent(), Job: sent}))
}

// storedSchedule creates a schedule, and reads it back.
func storedSchedule(p *probe, sent *schedulerpb.Job) *schedulerpb.Job {
	p.check(p.tryCreateSchedule(sent))
	return p.schedule()
}

func askOmittedScheduleFieldsKept(p *probe) answer {
	described := yearly(p)
	described.Description = "first"
	p.check(p.tryCreateSchedule(described))
	p.check(errorOf(p.schedules.UpdateJob(p.ctx, &schedulerpb.UpdateJobRequest{Job: yearly(p)})))
	return readsBack("an omitted description", p.schedule().GetDescription(), "", "first")
}

func checkScheduleDescription(p *probe) answer {
	due := storedSchedule(p, yearly(p)).GetSchedule()
	for _, description := range []string{"first", ""} {
		p.check(errorOf(p.schedules.UpdateJob(p.ctx, &schedulerpb.UpdateJobRequest{
			Job: &schedulerpb.Job{Name: p.name(), Description: description}, UpdateMask: &fieldmaskpb.FieldMask{Paths: []string{"description"}},
		})))
		if got := p.schedule(); got.GetDescription() != description || got.GetSchedule() != due {
			return neither("the description %q reads back as %q, and the time as %q", description, got.GetDescription(), got.GetSchedule())
		}
	}
	return off("a mask of description sets it and clears it, and keeps the time")
}

func askFillRetryConfig(p *probe) answer {
	if storedSchedule(p, yearly(p)).GetRetryConfig() != nil {
		return on("retryConfig reads back, though none was sent")
	}
	return off("retryConfig stays absent")
}

func askFillAuthorization(p *probe) answer {
	sent := yearly(p)
	oidc := &schedulerpb.OidcToken{ServiceAccountEmail: p.site.account()}
	sent.GetHttpTarget().AuthorizationHeader = &schedulerpb.HttpTarget_OidcToken{OidcToken: oidc}
	if _, added := storedSchedule(p, sent).GetHttpTarget().GetHeaders()["Authorization"]; added {
		return on("an Authorization header reads back")
	}
	return off("no Authorization header reads back")
}

func askUserAgentReplaced(p *probe) answer {
	sent := yearly(p)
	sent.GetHttpTarget().Headers = map[string]string{"User-Agent": "custom"}
	return readsBack("User-Agent", storedSchedule(p, sent).GetHttpTarget().GetHeaders()["User-Agent"], "custom", "Google-Cloud-Scheduler")
}

func askSchedulerRegionDenied(p *probe) answer {
	if isNotFound(aSchedule.get(p.ctx, p.clients, p.name())) {
		return inconclusive(p.region + " has Cloud Scheduler by now")
	}
	err := p.tryCreateSchedule(yearly(p))
	switch status.Code(err) {
	case codes.InvalidArgument:
		return off("a create in %s answered InvalidArgument", p.region)
	case codes.PermissionDenied:
		return on("a create in %s answered PermissionDenied", p.region)
	}
	return neither("a create in %s %s", p.region, outcomeOf(err))
}
