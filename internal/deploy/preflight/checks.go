package preflight

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/runcue/runcue/internal/api/image"
	"github.com/runcue/runcue/internal/google/lookup"
	"github.com/runcue/runcue/internal/google/pubsub"
	"github.com/runcue/runcue/internal/google/registry"
	"github.com/runcue/runcue/internal/google/transport"
)

// An Outcome says how a check ended.
type Outcome int

// The outcomes. Only a definite answer from the API gives Passed or Failed.
const (
	NotChecked Outcome = iota
	Passed
	Failed
)

// A Result is the outcome of one check. The detail of a failure states the problem and the fix. If the subject was not
// checked, the detail is a short reason that does not name the subject.
type Result struct {
	Outcome Outcome
	Detail  string
}

func passed() Result { return Result{Outcome: Passed} }

func failed(format string, args ...any) Result { return Result{Failed, fmt.Sprintf(format, args...)} }

func notChecked(reason string) Result { return Result{NotChecked, reason} }

const (
	outOfQuota = "the quota is used up"
	noAnswer   = "no answer"
)

// A check describes how one type of subject is looked up.
type check struct {
	rule            string // the ID of its diagnostics
	one, many       string // what a summary calls its subjects
	api, permission string
	// run returns an error if the lookup gave no definite answer.
	run func(Clients, context.Context, string) (Result, error)
}

var checks = map[Type]check{
	Image: {rule: "preflight-image", one: "image", many: "images", run: Clients.image},
	SecretVersion: {
		"preflight-secret", "secret version", "secret versions",
		"secretmanager.googleapis.com", "secretmanager.versions.get", Clients.secretVersion,
	},
	Account: {"preflight-account", "service account", "service accounts", "iam.googleapis.com", "iam.serviceAccounts.get", Clients.account},
	ActAs:   {rule: "preflight-act-as", one: "actAs permission", many: "actAs permissions", api: "iam.googleapis.com", run: Clients.actAs},
	Database: {
		"preflight-cloudsql", "Cloud SQL instance", "Cloud SQL instances", "sqladmin.googleapis.com", "cloudsql.instances.get", Clients.database,
	},
	Connector: {
		"preflight-connector", "VPC connector", "VPC connectors", "vpcaccess.googleapis.com", "vpcaccess.connectors.get", Clients.connector,
	},
	Topic: {"preflight-topic", "topic", "topics", "pubsub.googleapis.com", "pubsub.topics.get", Clients.topic},
}

// Clients make the lookups.
type Clients struct {
	Registry *registry.Client
	Pubsub   *pubsub.Client
	Lookup   *lookup.Client
}

// Check looks up one subject.
func (c Clients) Check(ctx context.Context, s Subject) Result {
	check := checks[s.Type]
	result, err := check.run(c, ctx, s.Name)
	switch {
	case err == nil:
		return result
	case errors.Is(err, lookup.ErrQuota), errors.Is(err, registry.ErrThrottled):
		return notChecked(outOfQuota)
	case errors.Is(err, registry.ErrDenied):
		return notChecked("no access to the registry")
	case transport.APIDisabled(err):
		return notChecked(check.api + " is disabled")
	case transport.Denied(err) && check.permission != "":
		return notChecked("needs " + check.permission)
	case ctx.Err() != nil, transport.Unanswered(err):
		return notChecked(noAnswer)
	}
	return notChecked("the lookup failed; see --verbose")
}

func (c Clients) image(ctx context.Context, name string) (Result, error) {
	if !image.IsPullableHost(image.Parse(name).Host()) { // a configuration must not make a plan contact just any host
		return notChecked("Cloud Run does not pull from that registry"), nil
	}
	if exists, err := c.Registry.Exists(ctx, name); exists || err != nil {
		return passed(), err
	}
	return failed("the image %s does not exist; push it, or correct its name or tag", name), nil
}

func (c Clients) secretVersion(ctx context.Context, name string) (Result, error) {
	state, err := c.Lookup.SecretVersion(ctx, name)
	if errors.Is(err, lookup.ErrNotFound) {
		return failed("the secret version %s does not exist; create the secret and add a version, or correct the name", name), nil
	}
	return secretResult(name, state), err
}

func secretResult(name string, state lookup.State) Result {
	switch state {
	case "ENABLED":
		return passed()
	case "DISABLED":
		return failed("the secret version %s is disabled; enable it, or use another version", name)
	case "DESTROYED":
		return failed("the secret version %s has been destroyed; use another version", name)
	}
	return undecided(state)
}

func (c Clients) account(ctx context.Context, email string) (Result, error) {
	disabled, err := c.Lookup.AccountIsDisabled(ctx, email)
	switch {
	case errors.Is(err, lookup.ErrNotFound):
		return failed("the service account %s does not exist; create it or correct the address, or wait a minute if it is new", email), nil
	case disabled:
		return failed("the service account %s is disabled; enable it, or use another account", email), nil
	}
	return passed(), err
}

func (c Clients) actAs(ctx context.Context, email string) (Result, error) {
	if allowed, err := c.Lookup.MayActAs(ctx, email); allowed || err != nil {
		return passed(), err
	}
	return failed("the deploying account may not act as %s; check the address, and grant roles/iam.serviceAccountUser on it", email), nil
}

func (c Clients) database(ctx context.Context, name string) (Result, error) {
	parts := databaseForm.FindStringSubmatch(name)
	if parts == nil {
		return notChecked("the name is malformed"), nil
	}
	project, region, id := parts[1], parts[2], parts[3]
	database, err := c.Lookup.Database(ctx, project, id)
	switch {
	case errors.Is(err, lookup.ErrNotFound):
		return failed("the Cloud SQL instance %s does not exist; create it, or correct its name", name), nil
	case database.Region != "" && database.Region != region:
		return failed("the Cloud SQL instance %s is in another region; write %s:%s:%s", name, project, database.Region, id), nil
	}
	return databaseResult(name, database.State), err
}

func databaseResult(name string, state lookup.State) Result {
	switch state {
	case "RUNNABLE":
		return passed()
	case "SUSPENDED", "FAILED", "PENDING_DELETE":
		return failed("the Cloud SQL instance %s is in the state %s; restore it, or use another instance", name, state)
	}
	return undecided(state)
}

func (c Clients) connector(ctx context.Context, name string) (Result, error) {
	state, err := c.Lookup.Connector(ctx, name)
	if errors.Is(err, lookup.ErrNotFound) {
		return failed("the VPC connector %s does not exist; create it, or correct its name", name), nil
	}
	return connectorResult(name, state), err
}

func connectorResult(name string, state lookup.State) Result {
	switch state {
	case "READY":
		return passed()
	case "ERROR", "DELETING":
		return failed("the VPC connector %s is in the state %s; create it again, or use another connector", name, state)
	}
	return undecided(state)
}

func (c Clients) topic(ctx context.Context, name string) (Result, error) {
	if exists, err := c.Pubsub.TopicExists(ctx, name); exists || err != nil {
		return passed(), err
	}
	return failed("the topic %s does not exist; create it, or correct its name", name), nil
}

// undecided returns the result for a state that is temporary, such as maintenance, or that runcue does not know.
func undecided(state lookup.State) Result {
	return notChecked(strings.TrimSpace("unsettled state " + transport.OneLine(string(state))))
}
