package emulator

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"cloud.google.com/go/scheduler/apiv1/schedulerpb"
	statuspb "google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/timestamppb"
)

const schedulerServer = "google.cloud.scheduler.v1.CloudScheduler"

var (
	scheduleIDForm = regexp.MustCompile(`^[\w-]+$`)
	// regionsWithoutScheduler lists the Cloud Run regions where Cloud Scheduler is reported to be unavailable.
	regionsWithoutScheduler = []string{"europe-north1", "europe-southwest1", "europe-west9"}
)

func scheduleMethods() []*method {
	const all, one = locationShape + "/jobs", locationShape + "/jobs/*"
	methods := []*method{{
		name: "GetSchedule", route: "GET /v1/" + one, nameField: "name",
		permission: "cloudscheduler.jobs.get", callType: getCall, handler: locked((*Emulator).getSchedule),
	}, {
		name: "ListSchedules", route: "GET /v1/" + all, nameField: "parent",
		permission: "cloudscheduler.jobs.list", callType: listCall, handler: locked((*Emulator).listSchedules),
	}, {
		name: "CreateSchedule", route: "POST /v1/" + all, nameField: "parent", idField: "job.name", bodyField: "job",
		permission: "cloudscheduler.jobs.create", callType: writeCall, handler: locked((*Emulator).createSchedule),
	}, {
		name: "UpdateSchedule", route: "PATCH /v1/" + one, nameField: "job.name", bodyField: "job",
		permission: "cloudscheduler.jobs.update", callType: writeCall, handler: locked((*Emulator).updateSchedule),
	}, {
		name: "DeleteSchedule", route: "DELETE /v1/" + one, nameField: "name",
		permission: "cloudscheduler.jobs.delete", callType: writeCall, handler: locked((*Emulator).deleteSchedule),
	}, {
		name: "PauseSchedule", route: "POST /v1/" + one + ":pause", nameField: "name",
		permission: "cloudscheduler.jobs.pause", callType: writeCall, handler: locked((*Emulator).pauseSchedule),
	}, {
		name: "ResumeSchedule", route: "POST /v1/" + one + ":resume", nameField: "name",
		permission: "cloudscheduler.jobs.enable", callType: writeCall, handler: locked((*Emulator).resumeSchedule),
	}, {
		name: "RunSchedule", route: "POST /v1/" + one + ":run", nameField: "name",
		permission: "cloudscheduler.jobs.run", callType: writeCall, handler: locked((*Emulator).runSchedule),
	}}
	for _, m := range methods {
		m.server, m.grpcName = schedulerServer, strings.Replace(m.name, "Schedule", "Job", 1)
	}
	return methods
}

func errSchedulerDenied(permission, name string) error {
	return status.Errorf(codes.PermissionDenied,
		"The principal (user or service account) lacks IAM permission %q for the resource %q (or the resource may not exist).", permission, name)
}

// checkSchedulerRegion rejects a name in a region that has no Cloud Scheduler.
func checkSchedulerRegion(name string) error {
	region := parseAddress(name).region
	if !regionForm.MatchString(region) || slices.Contains(regionsWithoutScheduler, region) {
		return status.Errorf(codes.InvalidArgument, "Location '%s' is not a valid location. Use ListLocations to list valid locations.", region)
	}
	return nil
}

func (e *Emulator) findSchedule(name string) (*schedulerpb.Job, error) {
	if err := checkSchedulerRegion(name); err != nil {
		return nil, err
	}
	if e.schedules[name] == nil {
		return nil, status.Error(codes.NotFound, "Job not found.")
	}
	return e.schedules[name], nil
}

// renderSchedule returns a schedule as a client sees it.
// Schedules never fire by themselves, so there is no attempt until a client or a test asks for one.
func renderSchedule(stored *schedulerpb.Job) *schedulerpb.Job {
	view := proto.CloneOf(stored)
	if view.GetStatus() == nil {
		view.Status = &statuspb.Status{Code: -1}
	}
	next, err := nextRun(view.GetSchedule(), view.GetTimeZone(), time.Now())
	if err == nil && !next.IsZero() && view.GetState() == schedulerpb.Job_ENABLED {
		view.ScheduleTime = timestamppb.New(next)
	}
	return view
}

func (e *Emulator) getSchedule(_ *Call, request *schedulerpb.GetJobRequest) (*schedulerpb.Job, error) {
	stored, err := e.findSchedule(request.GetName())
	if err != nil {
		return nil, err
	}
	return renderSchedule(stored), nil
}

func (e *Emulator) listSchedules(call *Call, request *schedulerpb.ListJobsRequest) (*schedulerpb.ListJobsResponse, error) {
	if err := checkSchedulerRegion(request.GetParent()); err != nil {
		return nil, err
	}
	var found []*schedulerpb.Job
	for name, stored := range e.schedules {
		if strings.HasPrefix(name, request.GetParent()+"/") {
			found = append(found, stored)
		}
	}
	page, token, err := pageOf(&e.config, call, request, found, (*schedulerpb.Job).GetName)
	if err != nil {
		return nil, status.Error(codes.InvalidArgument, "Invalid page_token")
	}
	response := &schedulerpb.ListJobsResponse{NextPageToken: token}
	for _, stored := range page {
		response.Jobs = append(response.Jobs, renderSchedule(stored))
	}
	return response, nil
}

func (e *Emulator) createSchedule(call *Call, request *schedulerpb.CreateJobRequest) (*schedulerpb.Job, error) {
	parent := request.GetParent()
	if err := checkSchedulerRegion(parent); err != nil {
		if e.config.has(SchedulerRegionDenied) {
			return nil, errSchedulerDenied("cloudscheduler.jobs.create", parent)
		}
		return nil, err
	}
	spec := &schedulerpb.Job{}
	proto.Merge(spec, request.GetJob())
	fill(&spec.Name, fmt.Sprintf("%s/jobs/%d", parent, e.tick().UnixMicro()))
	id, inParent := strings.CutPrefix(spec.GetName(), parent+"/jobs/")
	switch {
	case !inParent || !scheduleIDForm.MatchString(id) || len(id) > 500:
		return nil, errInvalid("name", "must be the parent, /jobs/ and at most 500 letters, digits, hyphens and underscores.")
	case e.schedules[spec.GetName()] != nil:
		return nil, status.Errorf(codes.AlreadyExists, "Job %s already exists.", spec.GetName())
	}
	return e.storeSchedule(call, spec, schedulerpb.Job_ENABLED)
}

func (e *Emulator) updateSchedule(call *Call, request *schedulerpb.UpdateJobRequest) (*schedulerpb.Job, error) {
	stored, err := e.findSchedule(request.GetJob().GetName())
	if err != nil {
		return nil, err
	}
	mask := request.GetUpdateMask().GetPaths()
	if len(mask) == 0 && e.config.has(OmittedScheduleFieldsKept) {
		mask = populatedPaths(request.GetJob().ProtoReflect())
	}
	spec, err := applyMask(stored, request.GetJob(), mask)
	if err != nil {
		return nil, err
	}
	return e.storeSchedule(call, spec, stored.GetState())
}

// storeSchedule fills in the defaults of spec, validates it and stores it. The defaults are stored too, so a default
// audience does not change when a later update changes only the URI.
func (e *Emulator) storeSchedule(call *Call, spec *schedulerpb.Job, state schedulerpb.Job_State) (*schedulerpb.Job, error) {
	spec.State, spec.UserUpdateTime = state, timestamppb.New(e.tick())
	spec.Status, spec.ScheduleTime, spec.LastAttemptTime = nil, nil, nil
	defaults{config: &e.config}.schedule(spec)
	if err := validateSchedule(spec); err != nil && !e.config.SkipValidation {
		return nil, err
	}
	const actAs = "iam.serviceAccounts.actAs"
	if account := tokenAccount(spec.GetHttpTarget()); account != "" && e.denied(call, actAs) {
		return nil, errSchedulerDenied(actAs, account)
	}
	e.schedules[spec.GetName()] = spec
	return renderSchedule(spec), nil
}

func (e *Emulator) deleteSchedule(_ *Call, request *schedulerpb.DeleteJobRequest) (*emptypb.Empty, error) {
	if _, err := e.findSchedule(request.GetName()); err != nil {
		return nil, err
	}
	delete(e.schedules, request.GetName())
	return &emptypb.Empty{}, nil
}

func (e *Emulator) pauseSchedule(_ *Call, request *schedulerpb.PauseJobRequest) (*schedulerpb.Job, error) {
	return e.setScheduleState(request.GetName(), schedulerpb.Job_PAUSED)
}

func (e *Emulator) resumeSchedule(_ *Call, request *schedulerpb.ResumeJobRequest) (*schedulerpb.Job, error) {
	return e.setScheduleState(request.GetName(), schedulerpb.Job_ENABLED)
}

func (e *Emulator) setScheduleState(name string, state schedulerpb.Job_State) (*schedulerpb.Job, error) {
	stored, err := e.findSchedule(name)
	if err != nil {
		return nil, err
	}
	stored.State = state
	return renderSchedule(stored), nil
}
