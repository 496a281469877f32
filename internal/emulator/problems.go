package emulator

import (
	"fmt"
	"path"
	"slices"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// A Problem is a persistent failure condition. [Emulator.Break] starts it and [Emulator.Heal] ends it.
type Problem string

// The problems. Each comment describes the target, then the effect. An empty target matches everything.
const (
	MissingImage      Problem = "image"           // image name substring; rollouts do not find the image
	CrashingImage     Problem = "startup"         // image name substring; services fail to start and tasks fail
	ArmOnlyImage      Problem = "arm-only"        // image name substring; the image has no linux/amd64 variant
	RegistryOutage    Problem = "registry"        // registry host; the registry returns 503, but rollouts can still pull
	UnhealthyImage    Problem = "check"           // image name substring; revisions respond to a check with 500
	NoMetrics         Problem = "no-metrics"      // image name substring; revisions have no time series
	PartialMetrics    Problem = "partial-metrics" // project; metrics omit 5xx responses and are flagged as incomplete
	UnreadableSecret  Problem = "secret"          // secret ID; rollouts are denied access to the secret
	MissingSecret     Problem = "no-secret"       // secret ID; rollouts do not find the secret
	DeniedPermission  Problem = "permission"      // a permission, or PERMISSION@ID for one resource
	DisabledAPI       Problem = "api"             // the host of an API, such as cloudscheduler.googleapis.com
	RestrictedSharing Problem = "sharing"         // project; IAM policies reject public members
	UnreachableRegion Problem = "unreachable"     // region; a list of location "-" omits it and reports it as unreachable
	RegionOutage      Problem = "outage"          // region; like UnreachableRegion, and every call to it returns UNAVAILABLE
)

// Problems that granting a Cloud Run role does not fix. The target of each is a project.
const (
	QuotaProject      Problem = "quota-project" // calls are charged to it, as with user credentials; harmless by itself
	DeniedConsumer    Problem = "user-project"  // the caller may not charge calls to it
	InvalidConsumer   Problem = "consumer"      // calls are charged to it, and it does not exist
	DisabledBilling   Problem = "billing"       // calls are charged to it, and it has no billing account
	NarrowScope       Problem = "scope"         // calls to it come with a token that lacks the scope
	ServicePerimeter  Problem = "perimeter"     // VPC Service Controls block the caller's access to it
	RestrictedService Problem = "org-policy"    // an organisation policy forbids the API in it
)

// Problems of what a resource refers to, besides MissingImage and MissingSecret. The target of each is an ID. That of a service
// account is the part of its address before the @.
const (
	DisabledSecret    Problem = "disabled-secret"    // its versions are disabled, and rollouts fail
	MissingAccount    Problem = "no-account"         // it does not exist, and writes are refused
	DisabledAccount   Problem = "disabled-account"   // it is disabled
	MissingDatabase   Problem = "no-database"        // the Cloud SQL instance does not exist
	SuspendedDatabase Problem = "suspended-database" // the Cloud SQL instance is suspended
	MisplacedDatabase Problem = "misplaced-database" // the Cloud SQL instance is in africa-south1
	MissingConnector  Problem = "no-connector"       // the VPC connector does not exist, and rollouts fail
	MissingTopic      Problem = "no-topic"           // the Pub/Sub topic does not exist, unless a client creates it
	BrokenConnector   Problem = "broken-connector"   // the VPC connector is in the state ERROR
)

// ParseProblem finds a problem by its name.
func ParseProblem(name string) (Problem, error) {
	all := []Problem{
		MissingImage, CrashingImage, UnreadableSecret, MissingSecret, DeniedPermission, DisabledAPI, RestrictedSharing,
		UnreachableRegion, RegionOutage, ArmOnlyImage, RegistryOutage, UnhealthyImage, NoMetrics, PartialMetrics,
		QuotaProject, DeniedConsumer, InvalidConsumer, DisabledBilling, NarrowScope, ServicePerimeter, RestrictedService,
		DisabledSecret, MissingAccount, DisabledAccount, MissingDatabase, SuspendedDatabase, MisplacedDatabase, MissingConnector, BrokenConnector,
		MissingTopic,
	}
	if !slices.Contains(all, Problem(name)) {
		return "", fmt.Errorf("unknown problem %q; use one of %v", name, all)
	}
	return Problem(name), nil
}

type problemAt struct {
	problem Problem
	target  string
}

// Break starts a problem.
func (e *Emulator) Break(problem Problem, target string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.problems[problemAt{problem, target}] = true
}

// Heal ends a problem that Break started with the same target. A revision that
// has failed stays failed.
func (e *Emulator) Heal(problem Problem, target string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.problems, problemAt{problem, target})
}

func (e *Emulator) hasProblem(problem Problem, target string) bool {
	return e.problems[problemAt{problem, target}] || e.problems[problemAt{problem, ""}]
}

// problemWords lists the words that give an image a problem when they appear in its name, without a call to Break.
var problemWords = map[Problem][]string{
	MissingImage:   {"missing", "no-such"},
	CrashingImage:  {"crash"},
	UnhealthyImage: {"unhealthy"},
}

func (e *Emulator) imageHasProblem(problem Problem, image string) bool {
	for p := range e.problems {
		if p.problem == problem && e.images.matches(image, p.target) {
			return true
		}
	}
	return slices.ContainsFunc(problemWords[problem], func(word string) bool { return e.images.matches(image, word) })
}

// workloadHasProblem reports whether the image of any container has the problem.
func (e *Emulator) workloadHasProblem(problem Problem, w workload) bool {
	return slices.ContainsFunc(w.GetContainers(), func(c *runpb.Container) bool { return e.imageHasProblem(problem, c.GetImage()) })
}

// crashes reports whether a container exits with an error. It does if its image has the CrashingImage
// problem or its command is "false".
func (e *Emulator) crashes(c *runpb.Container) bool {
	runsFalse := len(c.GetCommand()) > 0 && path.Base(c.GetCommand()[0]) == "false"
	return runsFalse || e.imageHasProblem(CrashingImage, c.GetImage())
}

func (e *Emulator) denied(call *Call, permission string) bool {
	return e.deniedOn(call, permission, call.Resource)
}

// deniedOn reports whether the caller lacks the permission on the resource with that full name.
func (e *Emulator) deniedOn(call *Call, permission, name string) bool {
	if permission == "" || call.outsider != "" {
		return false
	}
	return e.hasProblem(DeniedPermission, permission) || e.hasProblem(DeniedPermission, permission+"@"+parseAddress(name).id)
}

type api struct{ host, title string }

func (m *method) api() api {
	switch {
	case m.lookup != nil:
		return m.lookup.api
	case m.server == schedulerServer:
		return api{"cloudscheduler.googleapis.com", "Cloud Scheduler API"}
	case m.isPubSub():
		return pubsubAPI
	case m.callType == logsCall:
		return api{"logging.googleapis.com", "Cloud Logging API"}
	case m.callType == metricsCall:
		return api{"monitoring.googleapis.com", "Cloud Monitoring API"}
	case m.callType == projectCall:
		return api{"cloudresourcemanager.googleapis.com", "Cloud Resource Manager API"}
	}
	return api{"run.googleapis.com", "Cloud Run Admin API"}
}

// consumer returns the project that a call to the target project is charged to.
func (e *Emulator) consumer(target string) string {
	var chosen []string
	for p := range e.problems {
		if p.problem == QuotaProject && p.target != "" {
			chosen = append(chosen, p.target)
		}
	}
	if len(chosen) == 0 {
		return target
	}
	return slices.Min(chosen)
}

// checkAccess returns an error if a Problem blocks the call before it reaches its handler.
func (e *Emulator) checkAccess(m *method, call *Call) error {
	a, called := parseAddress(call.Resource), m.api()
	consumer := e.consumer(a.project)
	switch {
	case a.region != "" && e.hasProblem(RegionOutage, a.region):
		return errUnavailable()
	case e.hasProblem(NarrowScope, a.project):
		return errScope(called)
	case e.hasProblem(InvalidConsumer, consumer):
		return errInvalidConsumer(called, consumer)
	case e.hasProblem(DeniedConsumer, consumer):
		return errDeniedConsumer(called, consumer)
	case e.hasProblem(DisabledAPI, called.host):
		return errDisabled(called, consumer)
	case e.hasProblem(DisabledBilling, consumer):
		return errBilling(called, consumer)
	case e.hasProblem(ServicePerimeter, a.project):
		return errPerimeter(called, a.project)
	case e.hasProblem(RestrictedService, a.project):
		return errRestrictedService(called, a.project)
	case e.denied(call, m.permission) && m.server == schedulerServer:
		return errSchedulerDenied(m.permission, call.Resource)
	case e.denied(call, m.permission) && m.isPubSub():
		return errPubSubDenied(m.permission, call.Resource)
	case e.denied(call, m.permission) && m.callType == logsCall:
		return status.Error(codes.PermissionDenied, "Permission denied for all log views")
	case e.denied(call, m.permission):
		return errDenied(m.permission, call.Resource)
	}
	return nil
}
