package emulatortest

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	run "cloud.google.com/go/run/apiv2"
	"github.com/rogpeppe/go-internal/testscript"
	"google.golang.org/api/option"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"

	"github.com/runcue/runcue/internal/emulator"
)

// A world is one script's emulator and what the script has asked of it.
type world struct {
	emulator        *emulator.Emulator
	client          *run.ServicesClient
	project, region string

	mu       sync.Mutex
	rollouts map[string]time.Duration // by service ID
	triggers []*trigger
	failures []error // of commands run by triggers
}

func (w *world) start(ts *testscript.TestScript, args []string) error {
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
	config.RolloutFor = func(name string) time.Duration {
		w.mu.Lock()
		defer w.mu.Unlock()
		if duration, ok := w.rollouts[path.Base(name)]; ok {
			return duration
		}
		return config.Rollout
	}
	w.rollouts = map[string]time.Duration{}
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

// asOutsider marks each call as made by someone other than the client under test.
func asOutsider(
	ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption,
) error {
	ctx = metadata.AppendToOutgoingContext(ctx, emulator.OutsiderHeader, "dev@example.com")
	return invoke(ctx, method, request, reply, conn, options...)
}

// connect makes the client that stands for other tools.
func (w *world) connect(address string) error {
	conn, err := grpc.NewClient("passthrough:///"+address,
		grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy(), grpc.WithUnaryInterceptor(asOutsider))
	if err != nil {
		return err
	}
	w.client, err = run.NewServicesClient(context.Background(), option.WithGRPCConn(conn))
	return err
}

// close stops the emulator, and reports the triggers that failed or never fired.
func (w *world) close() error {
	if w.emulator != nil {
		w.emulator.Close()
	}
	if w.client != nil {
		w.client.Close()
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

// resolve gives the full resource name for ID, REGION/ID or PROJECT/REGION/ID.
func (w *world) resolve(service string) (string, error) {
	given := strings.Split(service, "/")
	if len(given) > 3 {
		return "", fmt.Errorf("%q is not ID, REGION/ID or PROJECT/REGION/ID", service)
	}
	matches := slices.DeleteFunc(w.emulator.Names(), func(name string) bool {
		return !slices.Equal(idsOf(name)[3-len(given):], given)
	})
	switch len(matches) {
	case 0:
		ids := slices.Concat([]string{w.project, w.region}[:3-len(given)], given)
		return fmt.Sprintf("projects/%s/locations/%s/services/%s", ids[0], ids[1], ids[2]), nil
	case 1:
		return matches[0], nil
	}
	return "", fmt.Errorf("%s could be any of %s", service, strings.Join(matches, ", "))
}

// idsOf gives the IDs in a resource name: project, region, service and so on.
func idsOf(name string) []string {
	var ids []string
	for i, segment := range strings.Split(name, "/") {
		if i%2 == 1 {
			ids = append(ids, segment)
		}
	}
	return ids
}
