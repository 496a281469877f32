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

	"cloud.google.com/go/auth/httptransport"
	run "cloud.google.com/go/run/apiv2"
	"google.golang.org/api/option"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/runcue/runcue/internal/fleet"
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
	// Dialer, if set, makes the connections to a plain-text gRPC endpoint.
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
	web       *http.Client
	trace     func(Call)

	quotas quotas
	pulses pulses
	// What has been learnt about waiting, so that each rollout need not learn it again.
	noWaitOperation atomic.Bool
}

// Dial finds credentials, unless the endpoint is plain text, and makes a client.
// It sends nothing to Cloud Run.
func Dial(ctx context.Context, o Options) (*Client, error) {
	e, err := parseEndpoint(o.Endpoint)
	if err != nil {
		return nil, err
	}
	c := &Client{endpoint: e, trace: o.Trace, quotas: quotas{writeRate: o.WriteRate}}
	c.quotas.all, c.pulses.all = map[quotaKey]*quota{}, map[fleet.Location]*pulse{}
	options, err := c.transport(ctx, o)
	if err != nil {
		return nil, err
	}
	// The library's debug log would print tokens and env values.
	options = append(options, option.WithLogger(slog.New(slog.DiscardHandler)), option.WithTelemetryDisabled())

	newServices, newRevisions := run.NewServicesClient, run.NewRevisionsClient
	if e.rest {
		newServices, newRevisions = run.NewServicesRESTClient, run.NewRevisionsRESTClient
	}
	if c.services, err = newServices(ctx, options...); err != nil {
		return nil, fmt.Errorf("cannot connect to %s: %w", e.address, err)
	}
	if c.revisions, err = newRevisions(ctx, options...); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot connect to %s: %w", e.address, err), c.services.Close())
	}
	return c, nil
}

// transport sets c.web, and returns the options that make the endpoint reachable.
func (c *Client) transport(ctx context.Context, o Options) ([]option.ClientOption, error) {
	e := c.endpoint
	// Each rollout holds a request open, so the default of two idle connections would churn.
	base := &http.Transport{MaxIdleConnsPerHost: 256, ForceAttemptHTTP2: true}
	c.web = &http.Client{Transport: base, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	rest := []option.ClientOption{option.WithEndpoint(e.url()), option.WithHTTPClient(c.web)}

	switch {
	case e.plain && e.rest:
		return rest, nil
	case e.plain:
		dial := []grpc.DialOption{grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy(), grpc.WithUserAgent(o.UserAgent)}
		if o.Dialer != nil {
			dial = append(dial, grpc.WithContextDialer(o.Dialer))
		}
		conn, err := grpc.NewClient("passthrough:///"+e.address, append(dial, grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(1<<30)))...)
		return []option.ClientOption{option.WithGRPCConn(conn)}, err
	}

	credentials, err := findCredentials(ctx, o.AccessToken)
	if err != nil {
		return nil, err
	}
	base.Proxy = http.ProxyFromEnvironment
	signing, err := httptransport.NewClient(&httptransport.Options{
		Credentials: credentials, BaseRoundTripper: base, DisableTelemetry: true,
		Headers: http.Header{"User-Agent": {o.UserAgent}}, Logger: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		return nil, err
	}
	c.web.Transport = signing.Transport
	if e.rest {
		return rest, nil
	}
	return []option.ClientOption{
		option.WithEndpoint(e.address), option.WithAuthCredentials(credentials), option.WithUserAgent(o.UserAgent),
		option.WithGRPCConnectionPool(4), // Google allows 100 streams on a connection
	}, nil
}

// Close ends the connections.
func (c *Client) Close() {
	c.pulses.close()
	// Nothing is buffered, and the two may share a connection, so errors mean nothing.
	_, _ = c.services.Close(), c.revisions.Close()
	c.web.CloseIdleConnections()
}
