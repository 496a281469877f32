// Package cloudrun reads and writes Cloud Run services, jobs and worker pools. It handles paging and polling, so
// callers get complete results.
//
// It retries a call only when that is safe. A write to a resource is sent once, because only the caller can tell
// whether a write whose response was lost took effect.
package cloudrun

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	run "cloud.google.com/go/run/apiv2"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/google/transport"
)

// Cloud Run's quotas, in calls per minute for a project and region.
const (
	DefaultWriteRate = 180
	readRate         = 3000
)

// A Client talks to one endpoint. It is safe for concurrent use.
type Client struct {
	conn                 *transport.Conn
	api, resourceManager *transport.Caller

	clients clients
	// restClients always use REST. They are the fallback for IAM calls that the gRPC endpoint rejects.
	restClients clients

	// These remember which calls the server does not support, so that later calls skip the failing attempt.
	noWaitOperation atomic.Bool
	iamNeedsREST    atomic.Bool
}

// Dial finds credentials, unless the endpoint is plain text, and makes a client.
// It sends nothing to Cloud Run.
func Dial(ctx context.Context, o transport.Options) (*Client, error) {
	conn, err := transport.Dial(ctx, o, run.DefaultAuthScopes())
	if err != nil {
		return nil, err
	}
	c := &Client{conn: conn, resourceManager: conn.Caller(resourceManager)}
	c.api = conn.Caller(transport.API{Host: transport.CloudRunHost, ReadRate: readRate, WriteRate: o.WriteRate, Role: role, Probe: c.probe})
	if err := c.connect(ctx); err != nil {
		conn.Close()
		return nil, fmt.Errorf("cannot connect to %s: %w", c.api.URL(), err)
	}
	return c, nil
}

// connect creates the client library's clients.
func (c *Client) connect(ctx context.Context) (err error) {
	c.restClients, err = newRESTClients(ctx, c.api.RESTOptions())
	if err != nil || c.api.UsesREST() {
		c.clients = c.restClients
		return err
	}
	options, err := c.api.GRPCOptions(RouteByLocation)
	if err != nil {
		return err
	}
	c.clients, err = newGRPCClients(ctx, options)
	return err
}

// Conn returns the connection, for the clients of other APIs to share.
func (c *Client) Conn() *transport.Conn { return c.conn }

// Close ends the connections.
func (c *Client) Close() {
	c.api.Close()
	c.resourceManager.Close()
	c.clients.close()
	c.conn.Close()
}

// TryTurn is transport.Caller.TryTurn for Cloud Run.
func (c *Client) TryTurn(l addr.Location, write bool) (transport.Turn, time.Duration) {
	return c.api.TryTurn(l, write)
}

// ReserveWrites is transport.Caller.ReserveWrites for Cloud Run.
func (c *Client) ReserveWrites(l addr.Location) (release func()) { return c.api.ReserveWrites(l) }

// request returns the transport.Request for a call to one resource.
func request(method string, id addr.ID) transport.Request {
	return transport.Request{Method: method, Resource: id.FullName(), Location: id.Location}
}

// method names one of a kind's standard methods, such as GetService.
func method(verb kind.Verb, k *kind.Kind) string { return string(verb) + string(k.Descriptor().Name()) }

// probe returns a read for the circuit breaker's probes. The service need not exist, because NotFound and
// PermissionDenied also show that the server is responding.
func (c *Client) probe(l addr.Location) (transport.Request, func(context.Context) error) {
	id := addr.ID{Kind: kind.Service, Location: l, Name: "runcue-probe"}
	return request(method("Get", id.Kind), id), func(ctx context.Context) error {
		_, err := c.clients.of(id.Kind).get(ctx, id)
		return err
	}
}

// role returns the least privileged role that grants the permission that a request was denied.
func role(r transport.Request, refusal string) string {
	id, isResource := addr.ParseID(r.Resource)
	text := strings.ToLower(refusal + r.Method)
	switch {
	case !r.Write || !isResource:
		return "roles/run.viewer on the project to plan, or roles/run.developer to apply"
	case strings.Contains(text, "iam.serviceaccounts.actas"):
		return "roles/iam.serviceAccountUser on the " + id.Kind.Noun + "'s account"
	case strings.Contains(text, "artifactregistry."):
		return "roles/artifactregistry.reader on the image's repository"
	case r.Method == "RunJob":
		return "roles/run.invoker on the job, or roles/run.jobsExecutorWithOverrides for --env and arguments"
	case strings.Contains(text, "setiampolicy"):
		return "run." + strings.ToLower(id.Kind.Collection) + ".setIamPolicy, which roles/run.admin has"
	}
	return "roles/run.developer on the project"
}
