// Package lookup reads the state of what a template refers to: secret versions, service accounts, Cloud SQL instances and
// VPC connectors. It reads only metadata, and never a secret's value. It never waits for quota.
package lookup

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/api/iam/v1"
	"google.golang.org/api/option"
	"google.golang.org/api/secretmanager/v1"
	"google.golang.org/api/sqladmin/v1"
	"google.golang.org/api/vpcaccess/v1"
	"google.golang.org/grpc/codes"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/google/transport"
)

// retryBudget is how long a call that gets no response is retried.
const retryBudget = time.Second

var (
	// ErrNotFound means that the API has said that the thing does not exist. A refusal never gives this error.
	ErrNotFound = errors.New("not found")
	// ErrQuota means that the API's quota is used up. The lookup may not have been sent.
	ErrQuota = errors.New("the quota is used up")
)

// A Client is safe for concurrent use.
type Client struct {
	secrets    *api[*secretmanager.Service]
	accounts   *api[*iam.Service]
	databases  *api[*sqladmin.Service]
	connectors *api[*vpcaccess.Service]
}

// New returns a client that shares the connection's endpoint and credentials. It sends nothing. Close it before the connection.
func New(conn *transport.Conn) *Client {
	return &Client{
		secrets:    newAPI(conn, "secretmanager.googleapis.com", 600, "roles/secretmanager.viewer", secretmanager.NewService),
		accounts:   newAPI(conn, "iam.googleapis.com", 6000, "roles/iam.serviceAccountUser", iam.NewService),
		databases:  newAPI(conn, "sqladmin.googleapis.com", 500, "roles/cloudsql.viewer", sqladmin.NewService),
		connectors: newAPI(conn, "vpcaccess.googleapis.com", 0, "roles/vpcaccess.viewer", vpcaccess.NewService),
	}
}

// Close cancels the calls in progress.
func (c *Client) Close() {
	c.secrets.caller.Close()
	c.accounts.caller.Close()
	c.databases.caller.Close()
	c.connectors.caller.Close()
}

// An api is one of Google's clients, which is created on first use.
type api[S any] struct {
	caller  *transport.Caller
	service func() (S, error)
	// throttled is set once the server has answered 429. The quota may be that of the credentials, so this covers all projects.
	throttled atomic.Bool
}

// newAPI describes an API that allows rate reads a minute for each project. A rate of 0 is no limit.
func newAPI[S any](
	conn *transport.Conn, host string, rate int, role string, create func(context.Context, ...option.ClientOption) (S, error),
) *api[S] {
	caller := conn.Caller(transport.API{Host: host, ReadRate: rate, Role: func(transport.Request, string) string { return role }})
	service := sync.OnceValues(func() (S, error) { return create(context.Background(), caller.RESTOptions()...) })
	return &api[S]{caller: caller, service: service}
}

// read makes one call about the resource with the full name, if the project's quota allows it at once.
func (a *api[S]) read(ctx context.Context, method, project, name string, send func(context.Context, S) error) error {
	service, err := a.service()
	if err != nil {
		return err
	}
	if a.throttled.Load() {
		return ErrQuota
	}
	location := addr.Location{Project: project}
	turn, wait := a.caller.TryTurn(location, false)
	if wait > 0 {
		return ErrQuota
	}
	r := transport.Request{Method: method, Resource: name, Location: location, RetryBudget: retryBudget, Permit: turn.Read}
	err = a.caller.Do(ctx, r, func(ctx context.Context) error { return send(ctx, service) })
	switch {
	case transport.Is(err, codes.NotFound):
		return ErrNotFound
	case transport.Is(err, codes.ResourceExhausted):
		a.throttled.Store(true)
		return ErrQuota
	}
	return err
}
