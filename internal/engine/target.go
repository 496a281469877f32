package engine

import (
	"context"
	"fmt"
	"time"

	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/emulator"
	"github.com/runcue/runcue/internal/google/cloudrun"
	"github.com/runcue/runcue/internal/google/transport"
)

// A Target says which Cloud Run to talk to.
type Target struct {
	transport.Options
	// Emulate outranks the endpoint: it runs an empty emulator in the process.
	Emulate bool
}

// connect returns a client, and what to call when done with it. An emulator
// takes its project numbers from the fleet, which may be nil.
func (t Target) connect(ctx context.Context, f *fleet.Fleet) (*cloudrun.Client, func(), error) {
	stop := func() {}
	if t.Emulate {
		// Rollouts take a moment, so that the order can be seen.
		e := emulator.New(emulator.Config{ProjectNumbers: declaredNumbers(f), Rollout: 100 * time.Millisecond, DiscardCalls: true})
		address, err := e.Start()
		if err != nil {
			return nil, nil, fmt.Errorf("cannot start the emulator: %w", err)
		}
		t.Endpoint, stop = "grpc://"+address, e.Close
	}
	client, err := cloudrun.Dial(ctx, t.Options)
	if err != nil {
		stop()
		return nil, nil, err
	}
	return client, func() { client.Close(); stop() }, nil
}

func declaredNumbers(f *fleet.Fleet) map[string]string {
	numbers := map[string]string{}
	if f != nil {
		for _, s := range f.Resources {
			if !s.StandIn {
				numbers[s.Project] = s.Number
			}
		}
	}
	return numbers
}
