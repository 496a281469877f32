// Package cloudrun is the only package that calls Google. It takes requests and
// gives settled answers, and keeps credentials, paging, retries, quota and
// polling to itself.
//
// It repeats a call only where that is harmless. A write to a service is sent
// once, because only the caller can tell whether a lost one was applied.
package cloudrun

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"cloud.google.com/go/auth"
	"cloud.google.com/go/auth/httptransport"
	run "cloud.google.com/go/run/apiv2"
	"google.golang.org/api/option"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/runcue/runcue/internal/api/addr"
)

// Options say where to connect, and how fast to go.
type Options struct {
	// Endpoint is host:port (gRPC with TLS), grpc://, https:// or http://.
	// Empty means Google Cloud.
	Endpoint string
	// AccessToken replaces Application Default Credentials.
	AccessToken string
	UserAgent   string
	// WriteRate is the writes a minute for each project and region; 0 is no limit.
	WriteRate int
	// Trace, if set, is told of each call once it has ended. It must be safe for concurrent use.
	Trace func(Call)
	// Dialer, if set, makes the connections to a plain-text endpoint, for gRPC and for REST.
	Dialer func(ctx context.Context, address string) (net.Conn, error)
}

// A Call is one request as it is traced. It holds no credentials and no payload.
type Call struct {
	Method   string
	Resource string
	Took     time.Duration
	Status   string
}

// A Client talks to one endpoint. It is safe for concurrent use.
type Client struct {
	endpoint  endpoint
	services  *run.ServicesClient
	revisions *run.RevisionsClient
	// restServices speaks REST whatever the endpoint's form, for the IAM calls that gRPC does not take.
	restServices *run.ServicesClient
	web          *http.Client
	connections  *http.Transport // under web
	trace        func(Call)

	quotas quotas
	pulses pulses
	// What has been learnt about the server, so that each call need not learn it again.
	noWaitOperation atomic.Bool
	iamNeedsREST    atomic.Bool
}

// Dial finds credentials, unless the endpoint is plain text, and makes a client.
// It sends nothing to Cloud Run.
func Dial(ctx context.Context, o Options) (*Client, error) {
	e, err := parseEndpoint(o.Endpoint)
	if err != nil {
		return nil, err
	}
	c := &Client{endpoint: e, trace: o.Trace, quotas: quotas{writeRate: o.WriteRate}}
	c.quotas.all, c.pulses.all = map[quotaKey]*quota{}, map[addr.Location]*pulse{}
	var credentials *auth.Credentials
	if !e.plain {
		if credentials, err = findCredentials(ctx, o.AccessToken); err != nil {
			return nil, err
		}
	}
	if err := c.connect(ctx, o, credentials); err != nil {
		return nil, fmt.Errorf("cannot connect to %s: %w", e.address, err)
	}
	return c, nil
}

// connect makes the library's clients. Credentials is nil for a plain-text endpoint.
func (c *Client) connect(ctx context.Context, o Options, credentials *auth.Credentials) error {
	rest, err := c.restOptions(o, credentials)
	if err != nil {
		return err
	}
	if c.restServices, err = run.NewServicesRESTClient(ctx, rest...); err != nil {
		return err
	}
	if c.endpoint.rest {
		c.services = c.restServices
		c.revisions, err = run.NewRevisionsRESTClient(ctx, rest...)
		return err
	}

	options, err := c.grpcOptions(o, credentials)
	if err != nil {
		return err
	}
	if c.services, err = run.NewServicesClient(ctx, options...); err != nil {
		return err
	}
	if c.revisions, err = run.NewRevisionsClient(ctx, options...); err != nil {
		return errors.Join(err, c.services.Close())
	}
	return nil
}

// quietly adds the options that switch off telemetry and the library's debug log, which would print tokens and env values.
func quietly(options ...option.ClientOption) []option.ClientOption {
	return append(options, option.WithLogger(slog.New(slog.DiscardHandler)), option.WithTelemetryDisabled())
}

// restOptions sets c.web, and returns the options that reach the endpoint through it.
func (c *Client) restOptions(o Options, credentials *auth.Credentials) ([]option.ClientOption, error) {
	// Each rollout holds a request open, so the default of two idle connections would churn.
	c.connections = &http.Transport{MaxIdleConnsPerHost: 256, ForceAttemptHTTP2: true}
	c.web = &http.Client{
		Transport:     c.connections,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	switch {
	case !c.endpoint.plain:
		c.connections.Proxy = http.ProxyFromEnvironment
		signing, err := httptransport.NewClient(&httptransport.Options{
			Credentials: credentials, BaseRoundTripper: c.connections, DisableTelemetry: true,
			Headers: http.Header{"User-Agent": {o.UserAgent}}, Logger: slog.New(slog.DiscardHandler),
		})
		if err != nil {
			return nil, err
		}
		c.web.Transport = signing.Transport
	case o.Dialer != nil:
		c.connections.DialContext = func(ctx context.Context, _, address string) (net.Conn, error) { return o.Dialer(ctx, address) }
	}
	return quietly(option.WithEndpoint(c.endpoint.url()), option.WithHTTPClient(c.web)), nil
}

// grpcOptions returns the options that reach the endpoint over gRPC.
func (c *Client) grpcOptions(o Options, credentials *auth.Credentials) ([]option.ClientOption, error) {
	routing := grpc.WithChainUnaryInterceptor(routeByLocation)
	if !c.endpoint.plain {
		return quietly(
			option.WithEndpoint(c.endpoint.address), option.WithAuthCredentials(credentials), option.WithUserAgent(o.UserAgent),
			option.WithGRPCDialOption(routing),
			option.WithGRPCConnectionPool(4), // Google allows 100 streams on a connection
		), nil
	}
	dial := []grpc.DialOption{
		grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy(), grpc.WithUserAgent(o.UserAgent),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(1 << 30)), routing,
	}
	if o.Dialer != nil {
		dial = append(dial, grpc.WithContextDialer(o.Dialer))
	}
	conn, err := grpc.NewClient("passthrough:///"+c.endpoint.address, dial...)
	return quietly(option.WithGRPCConn(conn)), err
}

// Close ends the connections.
func (c *Client) Close() {
	c.pulses.close()
	// Nothing is buffered, and the two may share a connection, so errors mean nothing.
	_, _ = c.services.Close(), c.revisions.Close()
	c.connections.CloseIdleConnections()
}
