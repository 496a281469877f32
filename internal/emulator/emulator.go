// Package emulator is an in-memory model of the Cloud Run Admin API v2, Cloud Scheduler v1 and the administration of Pub/Sub v1.
//
// It serves services, jobs, worker pools, revisions, executions, operations, IAM policies and schedules over gRPC and
// REST on one listener. It reproduces the known behaviour of the real API: defaults, etags, validation messages, and
// rollouts that take time and can fail. Where the real behaviour is unknown, one of the [Switches] selects the
// alternative. Tests control the emulator with [Emulator.Break] and [Emulator.SetHook], and inspect the calls that it
// received with [Emulator.Calls].
//
// Services, jobs and worker pools share one lifecycle. The emulator applies a write's mask, validates the result,
// assigns a new generation and etag, and starts a rollout. The write's operation finishes when the rollout does.
// Behaviour specific to a kind is in that kind's controller. Schedules, which Cloud Scheduler calls jobs, have no such
// lifecycle: writes to them take effect immediately. So do writes to Pub/Sub's subscriptions and topics, whose messages
// are only counted.
//
// The emulator also provides the other services that a release uses: a container registry for every host, logs for failed
// containers, request metrics that follow each service's traffic split, and a response at each service and tag URL.
//
// It never runs a container and does not verify credentials. It shares no defaulting or comparison code with the planner,
// which it exists to test. It blocks only on timers and channels, so it works inside a testing/synctest bubble.
package emulator

import (
	"context"
	"errors"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"cloud.google.com/go/iam/apiv1/iampb"
	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"cloud.google.com/go/scheduler/apiv1/schedulerpb"
	"google.golang.org/grpc"
)

// An Emulator holds any number of projects, all empty at first. It is safe for concurrent use.
type Emulator struct {
	config    Config
	methods   []*method
	grpc      *grpc.Server
	http      *http.Server
	closed    chan struct{}
	closeOnce sync.Once

	mu             sync.Mutex
	resources      map[string]*resource // by full name
	servicesByURL  map[string]string    // the full name of the service that last had each URL
	deleted        []*resource
	histories      map[string]*history         // by the full name of a job
	schedules      map[string]*schedulerpb.Job // by full name, which may equal that of a Cloud Run job
	operations     map[string]*operation
	images         images
	load           load
	logs           map[string][]logEntry // by project, oldest first
	logLines       map[string][]string   // by the ID of a resource
	problems       map[problemAt]bool
	spent          map[quotaKey][]time.Time
	attempts       map[string]uint64 // by method and resource, for seeded faults
	hook           Hook
	calls          []*Call
	lastTick       time.Time
	operationCount int

	subscriptions   map[string]*subscription   // by full name
	topics          map[string]*pubsubpb.Topic // by full name; nil for a deleted topic
	pubsubPolicies  map[string]*iampb.Policy   // by the full name of a subscription or a topic
	droppedMessages int
}

// New returns an emulator. Call Start or Serve to accept connections.
func New(config Config) *Emulator {
	e := &Emulator{
		config:        config,
		methods:       methods(),
		servicesByURL: map[string]string{},
		closed:        make(chan struct{}),
		resources:     map[string]*resource{},
		histories:     map[string]*history{},
		schedules:     map[string]*schedulerpb.Job{},
		operations:    map[string]*operation{},
		images:        newImages(),
		load:          newLoad(),
		logs:          map[string][]logEntry{},
		logLines:      map[string][]string{},
		problems:      map[problemAt]bool{},
		spent:         map[quotaKey][]time.Time{},
		attempts:      map[string]uint64{},

		subscriptions:  map[string]*subscription{},
		topics:         map[string]*pubsubpb.Topic{},
		pubsubPolicies: map[string]*iampb.Policy{},
	}
	e.grpc = grpc.NewServer(grpc.UnknownServiceHandler(e.serveGRPC))
	e.http = &http.Server{
		Handler:   e,
		Protocols: new(http.Protocols),
		// Every rollout in flight may hold a stream open in WaitOperation.
		HTTP2: &http.HTTP2Config{MaxConcurrentStreams: 10_000},
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			return context.WithValue(ctx, connKey{}, conn)
		},
	}
	e.http.Protocols.SetHTTP1(true)
	e.http.Protocols.SetHTTP2(true)
	e.http.Protocols.SetUnencryptedHTTP2(true)
	return e
}

// Start serves in the background on a free loopback port and returns its host:port.
func (e *Emulator) Start() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	go e.Serve(listener) //nolint:errcheck // If the listener fails, clients see their calls fail.
	return listener.Addr().String(), nil
}

// Serve answers gRPC and REST on the listener until Close, and then returns nil.
// A TLS listener must offer the protocol "h2" for gRPC.
func (e *Emulator) Serve(listener net.Listener) error {
	if err := e.http.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// ServeHTTP handles one gRPC or REST call.
func (e *Emulator) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.ProtoMajor == 2 && strings.HasPrefix(r.Header.Get("Content-Type"), "application/grpc") {
		e.grpc.ServeHTTP(w, r)
		return
	}
	e.serveREST(w, r)
}

// Close stops all listeners, calls, rollouts and executions. The state can still be inspected.
func (e *Emulator) Close() {
	e.closeOnce.Do(func() {
		close(e.closed)
		e.http.Close()
		e.grpc.Stop()
		e.mu.Lock()
		defer e.mu.Unlock()
		for _, r := range e.resources {
			r.stopTimer()
		}
		for _, x := range e.runningExecutions() {
			x.timer.Stop()
		}
	})
}

// tick returns the current time in whole microseconds, and never returns the same time twice. Etags are derived from
// it, so it must advance even when a simulated clock does not.
func (e *Emulator) tick() time.Time {
	now := time.Now().Truncate(time.Microsecond)
	if !now.After(e.lastTick) {
		now = e.lastTick.Add(time.Microsecond)
	}
	e.lastTick = now
	return now
}

// sleep waits for d. It returns an error if ctx is cancelled or the emulator closes first.
func (e *Emulator) sleep(ctx context.Context, d time.Duration) error {
	if d <= 0 {
		return nil
	}
	timer := time.NewTimer(d)
	defer timer.Stop()
	return e.await(ctx, nil, timer.C)
}

// await waits for done or the timeout. It returns an error if ctx is cancelled or the emulator closes first.
func (e *Emulator) await(ctx context.Context, done <-chan struct{}, timeout <-chan time.Time) error {
	select {
	case <-done:
		return nil
	case <-timeout:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-e.closed:
		return errUnavailable()
	}
}
