// Package transport provides the parts that all Google API clients share: the endpoint, credentials, retries, quota,
// the circuit breaker and errors.
//
// One Conn is used for a whole command. It provides a Caller for each API, and each Caller keeps a quota and a circuit
// breaker for each location.
package transport

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"net/http"
	"sync"
	"time"

	"cloud.google.com/go/auth"
	"cloud.google.com/go/auth/httptransport"
	"google.golang.org/api/option"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
)

// Options configure a connection's endpoint, credentials and rate limit.
type Options struct {
	// Endpoint is the Cloud Run endpoint: host:port (gRPC with TLS), or a grpc://, https:// or http:// URL. Empty means
	// Google Cloud. A loopback endpoint is used for all other APIs too.
	Endpoint string
	// AccessToken replaces Application Default Credentials.
	AccessToken string
	UserAgent   string
	// WriteRate is the maximum number of writes per minute for each project and region. Zero means no limit.
	WriteRate int
	// JitterSeed seeds the random part of the pauses between retries. If it is 0, Dial chooses one.
	JitterSeed uint64
	// Trace, if set, is called after each call ends. It must be safe for concurrent use.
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

// A Conn is an endpoint with its credentials.
type Conn struct {
	// signed adds credentials to each request and does not follow redirects. Use it only for Google's APIs,
	// and Unauthenticated for other hosts.
	signed *http.Client

	options     Options
	endpoint    endpoint
	credentials *auth.Credentials // nil for a plain-text endpoint
	// issuedTokens lazily creates the token provider that AccessToken uses.
	issuedTokens func() (auth.TokenProvider, error)
	pool         *http.Transport
}

// Dial finds credentials for the scopes, unless the endpoint is plain text. It sends nothing to the endpoint.
func Dial(ctx context.Context, o Options, scopes []string) (*Conn, error) {
	e, err := parseEndpoint(o.Endpoint)
	if err != nil {
		return nil, err
	}
	o.JitterSeed = cmp.Or(o.JitterSeed, rand.Uint64())
	// Each rollout holds a request open, so the default of two idle connections would churn.
	pool := &http.Transport{MaxIdleConnsPerHost: 256, ForceAttemptHTTP2: true}
	c := &Conn{options: o, endpoint: e, pool: pool, signed: &http.Client{
		Transport:     pool,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	if e.plain {
		if o.Dialer != nil {
			pool.DialContext = func(ctx context.Context, _, address string) (net.Conn, error) { return o.Dialer(ctx, address) }
		}
		return c, nil
	}

	c.credentials, err = findCredentials(ctx, o.AccessToken, scopes)
	if err != nil {
		return nil, err
	}
	c.issuedTokens = sync.OnceValues(func() (auth.TokenProvider, error) { return issuedTokens(c.credentials, scopes) })
	pool.Proxy = http.ProxyFromEnvironment
	signing, err := httptransport.NewClient(&httptransport.Options{
		Credentials: c.credentials, BaseRoundTripper: pool, DisableTelemetry: true,
		Headers: http.Header{"User-Agent": {o.UserAgent}}, Logger: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		return nil, fmt.Errorf("cannot connect to %s: %w", e.address, err)
	}
	c.signed.Transport = signing.Transport
	return c, nil
}

// Loopback reports whether the endpoint is on this machine.
func (c *Conn) Loopback() bool { return c.endpoint.loopback }

// Close closes idle HTTP connections. The client library's clients close their own gRPC connections.
func (c *Conn) Close() { c.pool.CloseIdleConnections() }

// RESTOptions returns the options for a REST client of Google's library.
func (c *Caller) RESTOptions() []option.ClientOption {
	client := *c.conn.signed
	client.Transport = bodyTransport{client.Transport}
	return quietly(option.WithEndpoint(c.URL()), option.WithHTTPClient(&client))
}

// GRPCOptions returns the options for a gRPC client of Google's library.
func (c *Caller) GRPCOptions(interceptors ...grpc.UnaryClientInterceptor) ([]option.ClientOption, error) {
	o, extra := c.conn.options, grpc.WithChainUnaryInterceptor(interceptors...)
	if !c.plain {
		return quietly(
			option.WithEndpoint(c.address), option.WithAuthCredentials(c.conn.credentials), option.WithUserAgent(o.UserAgent),
			option.WithGRPCDialOption(extra),
			option.WithGRPCConnectionPool(4), // Google allows 100 streams on a connection
		), nil
	}
	dial := []grpc.DialOption{
		grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy(), grpc.WithUserAgent(o.UserAgent),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(1 << 30)), extra,
	}
	if o.Dialer != nil {
		dial = append(dial, grpc.WithContextDialer(o.Dialer))
	}
	conn, err := grpc.NewClient("passthrough:///"+c.address, dial...)
	return quietly(option.WithGRPCConn(conn)), err
}

// quietly adds the options that switch off telemetry and the library's debug log, which would print tokens and env values.
func quietly(options ...option.ClientOption) []option.ClientOption {
	return append(options, option.WithLogger(slog.New(slog.DiscardHandler)), option.WithTelemetryDisabled())
}
