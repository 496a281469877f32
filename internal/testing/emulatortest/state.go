package emulatortest

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"

	"github.com/runcue/runcue/internal/emulator"
)

// A scriptState holds one script's emulator, and the settings and triggers that the script has added.
type scriptState struct {
	emulator        *emulator.Emulator
	conn            *grpc.ClientConn
	clients         *clients
	project, region string

	mu             sync.Mutex
	rollouts       map[string]time.Duration // by ID
	executionTimes map[string]time.Duration // by job ID
	triggers       []*trigger
	failures       []error // of commands run by triggers
}

func (w *scriptState) start(ts *testscript.TestScript, args []string) error {
	if err := w.close(); err != nil {
		return err
	}
	var config emulator.Config
	flags := newFlags()
	config.AddFlags(flags)
	transport := flags.String("transport", "grpc", "")
	flags.StringVar(&w.project, "project", "acme-prod", "")
	flags.StringVar(&w.region, "region", "europe-west1", "")
	in := invocation{args: append(strings.Fields(ts.Getenv("RUNCUE_TEST_VARIANT")), args...)}
	if _, err := in.parse(flags, ""); err != nil {
		return err
	}
	if err := config.Check(); err != nil {
		return err
	}
	scheme, ok := map[string]string{"grpc": "grpc://", "rest": "http://"}[*transport]
	if !ok {
		return fmt.Errorf("--transport must be grpc or rest, not %q", *transport)
	}
	w.rollouts, w.executionTimes = map[string]time.Duration{}, map[string]time.Duration{}
	config.RolloutFor = func(name string) time.Duration { return w.duration(w.rollouts, name, config.Rollout) }
	config.ExecutionFor = func(job string) time.Duration { return w.duration(w.executionTimes, job, config.RolloutFor(job)) }
	w.emulator = emulator.New(config)
	w.emulator.SetHook(w.fireTriggers)
	address, err := w.emulator.Start()
	if err != nil {
		return err
	}
	ts.Setenv("RUNCUE_ENDPOINT", scheme+address)
	ts.Setenv("EMULATOR_ADDRESS", address)
	return w.connect(address)
}

// duration returns the duration that the script set for a resource, or fallback if it set none.
func (w *scriptState) duration(byID map[string]time.Duration, name string, fallback time.Duration) time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	if duration, ok := byID[path.Base(name)]; ok {
		return duration
	}
	return fallback
}

// asOutsider identifies each call as coming from someone other than the client under test.
func asOutsider(
	ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption,
) error {
	ctx = metadata.AppendToOutgoingContext(ctx, emulator.OutsiderHeader, "dev@example.com")
	return invoke(ctx, method, request, reply, conn, options...)
}

// connect creates the clients that simulate other tools.
func (w *scriptState) connect(address string) error {
	conn, err := grpc.NewClient("passthrough:///"+address,
		grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy(), grpc.WithUnaryInterceptor(asOutsider))
	if err != nil {
		return err
	}
	w.conn = conn
	w.clients, err = newClients(conn)
	return err
}

// close stops the emulator, and reports the triggers that failed or never fired.
func (w *scriptState) close() error {
	if w.emulator != nil {
		w.emulator.Close()
	}
	if w.conn != nil {
		w.conn.Close()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	failures := w.failures
	for _, t := range w.triggers {
		if t.seen < t.nth {
			failures = append(failures, fmt.Errorf("the script waits for call %d of %s, but there were only %d", t.nth, t.pattern, t.seen))
		}
	}
	w.triggers, w.failures = nil, nil
	return errors.Join(failures...)
}
