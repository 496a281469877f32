package cli

import (
	"context"
	"fmt"
	"net"
	"time"

	"github.com/spf13/pflag"

	"github.com/runcue/runcue/internal/emulator"
)

type emulatorOptions struct {
	port   uint16
	config emulator.Config
}

func emulatorCommand() command {
	o := new(emulatorOptions)
	return command{
		name: "emulator", summary: "Run a local Cloud Run emulator",
		details: `Serves the Cloud Run Admin API, Cloud Scheduler and Pub/Sub's subscriptions over
gRPC and REST on one loopback port, and prints its address. It starts empty, keeps
everything in memory until Ctrl-C, runs no container, fires no schedule and pushes
no message. An image with "missing" or "no-such" in its name fails to roll out, one
with "crash" fails to start, and one with "unhealthy", "flaky" or "slow" fails a
canary. A secret, service account, topic, Cloud SQL instance or VPC connector with
"missing" or "no-such" in its name does not exist.`,
		declare: o.declare, run: o.run,
	}
}

func (o *emulatorOptions) declare(flags *pflag.FlagSet) {
	flags.Uint16Var(&o.port, "port", 0, "listen on this `PORT` of 127.0.0.1 (default: any free one)")
	o.config = emulator.Config{Rollout: time.Second, DiscardCalls: true}
	o.config.AddFlags(flags)
}

func (o *emulatorOptions) run(ctx context.Context, c *console, _ []string) error {
	if err := o.config.Check(); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", o.port))
	if err != nil {
		return fmt.Errorf("%w; choose another --port", err)
	}
	server := emulator.New(o.config)
	defer server.Close()
	context.AfterFunc(ctx, server.Close)
	fmt.Fprintf(c.stdout, "grpc://%s\n", listener.Addr())
	fmt.Fprintf(c.stderr, emulatorGreeting, listener.Addr())
	return server.Serve(listener)
}

const emulatorGreeting = `The emulator is running; nothing reaches Google Cloud. In another terminal:

  export RUNCUE_ENDPOINT=grpc://%[1]s
  runcue apply

REST is at http://%[1]s. Ctrl-C stops it and forgets everything.
`
