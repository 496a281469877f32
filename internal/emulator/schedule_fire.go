package emulator

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"time"

	"cloud.google.com/go/run/apiv2/runpb"
	"cloud.google.com/go/scheduler/apiv1/schedulerpb"
	"google.golang.org/genproto/googleapis/rpc/code"
	statuspb "google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"
)

// The URIs that run a job. The groups of the first are the project, the region and the job. The second has the region first.
var (
	runURIV2 = regexp.MustCompile(`^https://(?:[a-z0-9-]+-)?run\.googleapis\.com/v2/projects/([^/]+)/locations/([^/]+)/jobs/([^/:]+):run$`)
	runURIV1 = regexp.MustCompile(
		`^https://([a-z0-9-]+)-run\.googleapis\.com/apis/run\.googleapis\.com/v1/namespaces/([^/]+)/jobs/([^/:]+):run$`)
)

// FireSchedule makes one attempt of the schedule with that full name, and records the result on the schedule. For a
// job, it starts an execution with the overrides in the schedule's body. For a service, it checks the request as
// [Emulator.CheckPush] does. If the target refuses the request, the error has an [HTTPStatus].
func (e *Emulator) FireSchedule(name string) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	stored := e.schedules[name]
	if err := checkCanFire(name, stored); err != nil {
		return err
	}
	return e.attempt(stored)
}

// runSchedule forces an attempt. It succeeds even if the target refuses the request.
func (e *Emulator) runSchedule(_ *Call, request *schedulerpb.RunJobRequest) (*schedulerpb.Job, error) {
	stored, err := e.findSchedule(request.GetName())
	if err != nil {
		return nil, err
	}
	if err := checkCanFire(request.GetName(), stored); err != nil {
		return nil, status.Error(codes.FailedPrecondition, err.Error())
	}
	before := renderSchedule(stored)
	_ = e.attempt(stored) // A later get shows the result.
	return before, nil
}

func checkCanFire(name string, stored *schedulerpb.Job) error {
	switch {
	case stored.GetHttpTarget() == nil:
		return fmt.Errorf("%s is not a schedule with an HTTP target", name)
	case stored.GetState() != schedulerpb.Job_ENABLED:
		return fmt.Errorf("%s is paused", name)
	}
	return nil
}

// attempt sends a schedule's request, and records and returns the result.
func (e *Emulator) attempt(stored *schedulerpb.Job) error {
	refusal := e.sendScheduled(parseAddress(stored.GetName()).project, stored.GetHttpTarget())
	if refusal == nil {
		stored.Status, stored.LastAttemptTime = &statuspb.Status{}, timestamppb.New(e.tick())
		return nil
	}
	if err := e.recordFailedAttempt(stored, code.Code(status.Code(refusal)).String()); err != nil {
		return err
	}
	return refusal
}

// sendScheduled sends the request of a schedule in the project.
func (e *Emulator) sendScheduled(project string, target *schedulerpb.HttpTarget) error {
	job, decode := address{collection: jobs.collection}, decodeRunV2
	if ids := runURIV2.FindStringSubmatch(target.GetUri()); ids != nil {
		job.project, job.region, job.id = ids[1], ids[2], ids[3]
	} else if ids := runURIV1.FindStringSubmatch(target.GetUri()); ids != nil {
		job.project, job.region, job.id, decode = ids[2], ids[1], ids[3], decodeRunV1
	} else {
		return e.checkInvocation(project, target.GetUri(), target.GetOidcToken())
	}
	if job.project == e.config.projectNumber(project) {
		job.project = project
	}
	account := target.GetOauthToken().GetServiceAccountEmail()
	switch {
	case target.GetHttpMethod() != schedulerpb.HttpMethod_POST:
		return errPageNotFound()
	case account == "":
		return status.Error(codes.Unauthenticated, "Request is missing required authentication credential. Expected OAuth 2 access token.")
	}
	request := &runpb.RunJobRequest{}
	if body := target.GetBody(); len(body) > 0 {
		if err := decode(body, request); err != nil {
			return status.Errorf(codes.InvalidArgument, "Invalid JSON payload received. %v", err)
		}
	}
	request.Name = job.name()
	return e.runJobAs(account, request)
}

// runJobAs runs a job if the job's own policy allows the service account to.
func (e *Emulator) runJobAs(account string, request *runpb.RunJobRequest) error {
	name := request.GetName()
	if _, err := e.findJob(name); err != nil {
		return err
	}
	verb, roles := "run", rolesToRun
	if request.GetOverrides() != nil {
		verb, roles = "runWithOverrides", rolesToRunWithOverrides
	}
	if !e.grantsAccount(name, roles, account) {
		return errDenied(jobs.permission(verb), name)
	}
	_, err := e.runJob(&Call{Resource: name, outsider: account}, request)
	return err
}

func decodeRunV2(body []byte, into *runpb.RunJobRequest) error {
	return protojson.Unmarshal(body, into)
}

// runRequestV1 is the body of a request to run a job in version 1 of the API.
type runRequestV1 struct {
	Overrides *struct {
		ContainerOverrides []json.RawMessage // With plain values for variables, these have the same form as in version 2.
		TaskCount          int32
		TimeoutSeconds     int32
	}
}

func decodeRunV1(body []byte, into *runpb.RunJobRequest) error {
	if !json.Valid(body) {
		return errors.New("the body is not JSON")
	}
	var sent runRequestV1
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&sent); err != nil || sent.Overrides == nil {
		return err
	}
	into.Overrides = &runpb.RunJobRequest_Overrides{TaskCount: sent.Overrides.TaskCount}
	if seconds := sent.Overrides.TimeoutSeconds; seconds != 0 {
		into.Overrides.Timeout = durationpb.New(time.Duration(seconds) * time.Second)
	}
	for _, encoded := range sent.Overrides.ContainerOverrides {
		override := &runpb.RunJobRequest_Overrides_ContainerOverride{}
		if err := protojson.Unmarshal(encoded, override); err != nil {
			return err
		}
		into.Overrides.ContainerOverrides = append(into.Overrides.ContainerOverrides, override)
	}
	return nil
}
