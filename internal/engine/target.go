package engine

import (
	"context"
	"fmt"
	"time"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/emulator"
	"github.com/runcue/runcue/internal/google/check"
	"github.com/runcue/runcue/internal/google/cloudrun"
	"github.com/runcue/runcue/internal/google/cloudscheduler"
	"github.com/runcue/runcue/internal/google/logging"
	"github.com/runcue/runcue/internal/google/monitoring"
	"github.com/runcue/runcue/internal/google/pubsub"
	"github.com/runcue/runcue/internal/google/registry"
	"github.com/runcue/runcue/internal/google/transport"
)

// A Target says which Cloud Run endpoint to connect to.
type Target struct {
	transport.Options
	// Emulate starts an empty in-process emulator, and overrides the endpoint.
	Emulate bool
}

// A connection holds the API clients, and the in-process emulator if one was started.
type connection struct {
	client    *cloudrun.Client
	scheduler *cloudscheduler.Client
	pubsub    *pubsub.Client
	registry  *registry.Client
	logs      *logging.Client
	metrics   *monitoring.Client
	checks    *check.Client
	emulator  *emulator.Emulator
}

// connect creates the clients for the target. The emulator, if used, takes its project numbers from f, which may be nil.
func (t Target) connect(ctx context.Context, f *fleet.Fleet) (connection, error) {
	var conn connection
	if t.Emulate {
		// Give rollouts a short duration, so that the user can see their order.
		conn.emulator = emulator.New(emulator.Config{ProjectNumbers: declaredNumbers(f), Rollout: 100 * time.Millisecond, DiscardCalls: true})
		address, err := conn.emulator.Start()
		if err != nil {
			return connection{}, fmt.Errorf("cannot start the emulator: %w", err)
		}
		t.Endpoint = "grpc://" + address
	}
	client, err := cloudrun.Dial(ctx, t.Options)
	if err != nil {
		conn.close()
		return connection{}, err
	}
	conn.client, conn.scheduler, conn.pubsub = client, cloudscheduler.New(client.Conn()), pubsub.New(client.Conn())
	conn.registry, conn.logs = registry.New(client.Conn()), logging.New(client.Conn())
	conn.metrics, conn.checks = monitoring.New(client.Conn()), check.New(client.Conn())
	return conn, nil
}

func (c connection) close() {
	if c.client != nil {
		c.scheduler.Close()
		c.pubsub.Close()
		c.logs.Close()
		c.metrics.Close()
		c.client.Close()
	}
	if c.emulator != nil {
		c.emulator.Close()
	}
}

func declaredNumbers(f *fleet.Fleet) map[string]string {
	numbers := map[string]string{}
	if f != nil {
		for _, s := range f.Resources {
			if !s.NumberIsPlaceholder {
				numbers[s.Project] = s.Number
			}
		}
	}
	return numbers
}

// getExisting reads a resource, and returns an error if it does not exist.
func (c connection) getExisting(ctx context.Context, id addr.ID) (kind.Root, error) {
	live, err := c.client.Get(ctx, id)
	if err == nil && !kind.Exists(live) {
		err = fmt.Errorf("%s does not exist; apply it first", id.FullName())
	}
	return live, err
}
