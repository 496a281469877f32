package lookup

import (
	"context"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"google.golang.org/api/googleapi"
	"google.golang.org/api/iam/v1"
	"google.golang.org/api/secretmanager/v1"
	"google.golang.org/api/sqladmin/v1"
	"google.golang.org/api/vpcaccess/v1"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// A State is the API's own name for the state of a thing, such as ENABLED or READY.
type State string

// SecretVersion returns the state of projects/P/secrets/S/versions/V, where V may be an alias.
func (c *Client) SecretVersion(ctx context.Context, name string) (state State, err error) {
	err = c.secrets.read(ctx, "GetSecretVersion", projectOf(name), name, func(ctx context.Context, s *secretmanager.Service) error {
		version, err := s.Projects.Secrets.Versions.Get(name).Context(ctx).Do()
		if err == nil {
			state = State(version.State)
		}
		return err
	})
	return state, err
}

// Connector returns the state of projects/P/locations/R/connectors/C.
func (c *Client) Connector(ctx context.Context, name string) (state State, err error) {
	err = c.connectors.read(ctx, "GetConnector", projectOf(name), name, func(ctx context.Context, s *vpcaccess.Service) error {
		connector, err := s.Projects.Locations.Connectors.Get(name).Context(ctx).Do()
		if err == nil {
			state = State(connector.State)
		}
		return err
	})
	return state, err
}

// AccountIsDisabled reports whether the service account is disabled.
func (c *Client) AccountIsDisabled(ctx context.Context, email string) (disabled bool, err error) {
	name := accountName(email)
	err = c.accounts.read(ctx, "GetServiceAccount", projectOf(name), name, func(ctx context.Context, s *iam.Service) error {
		account, err := s.Projects.ServiceAccounts.Get(name).Context(ctx).Do()
		disabled = err == nil && account.Disabled
		return err
	})
	return disabled, err
}

// MayActAs reports whether the caller may deploy as the service account. Asking needs no permission.
func (c *Client) MayActAs(ctx context.Context, email string) (allowed bool, err error) {
	const actAs = "iam.serviceAccounts.actAs"
	name := accountName(email)
	err = c.accounts.read(ctx, "TestAccountPermissions", projectOf(name), name, func(ctx context.Context, s *iam.Service) error {
		request := &iam.TestIamPermissionsRequest{Permissions: []string{actAs}}
		held, err := s.Projects.ServiceAccounts.TestIamPermissions(name, request).Context(ctx).Do()
		allowed = err == nil && slices.Contains(held.Permissions, actAs)
		return err
	})
	return allowed, err
}

// A Database is a Cloud SQL instance.
type Database struct {
	State  State
	Region string
}

// Database returns the Cloud SQL instance with the ID, which is unique in its project.
func (c *Client) Database(ctx context.Context, project, id string) (database Database, err error) {
	name := "projects/" + project + "/instances/" + id
	err = c.databases.read(ctx, "GetSQLInstance", project, name, func(ctx context.Context, s *sqladmin.Service) error {
		instance, err := s.Instances.Get(project, id).Context(ctx).Do()
		if err == nil {
			database = Database{State(instance.State), instance.Region}
		}
		return withStatus(err)
	})
	return database, err
}

// withStatus gives a status code to the errors that matter here. Cloud SQL uses an older error format, which has a reason and
// no status. Without that, its 404 looks like one from a proxy that does not know the API.
func withStatus(err error) error {
	failed, ok := errors.AsType[*googleapi.Error](err)
	if !ok || len(failed.Errors) == 0 {
		return err
	}
	switch reason := failed.Errors[0].Reason; {
	case failed.Code == http.StatusNotFound && reason == "instanceDoesNotExist":
		return status.Error(codes.NotFound, failed.Message)
	case reason == "rateLimitExceeded":
		return status.Error(codes.ResourceExhausted, failed.Message)
	}
	return err
}

// accountProject matches the addresses that name their project: those that users create, and the two default accounts.
var accountProject = regexp.MustCompile(`^(?:[^@]+@([a-z0-9-]+)\.iam|(\d+)-compute@developer|([a-z0-9-]+)@appspot)\.gserviceaccount\.com$`)

// accountName returns the full name of a service account. It uses the wildcard project only if the address names no project,
// because the API may then answer 403 for an account that does not exist.
func accountName(email string) string {
	project := "-"
	if match := accountProject.FindStringSubmatch(email); match != nil {
		project = strings.Join(match[1:], "")
	}
	return "projects/" + project + "/serviceAccounts/" + email
}

func projectOf(name string) string {
	project, _, _ := strings.Cut(strings.TrimPrefix(name, "projects/"), "/")
	return project
}
