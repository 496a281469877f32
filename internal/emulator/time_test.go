package emulator_test

import (
	"context"
	"fmt"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"cloud.google.com/go/longrunning/autogen/longrunningpb"
	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/test/bufconn"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/runcue/runcue/internal/emulator"
)

// simulated runs a test on a simulated clock.
func simulated(t *testing.T, config emulator.Config, test func(*testing.T, *client)) {
	synctest.Test(t, func(t *testing.T) {
		c := &client{emulator: emulator.New(config), t: t}
		t.Cleanup(c.emulator.Close)
		listener := bufconn.Listen(1 << 20)
		go func() {
			if err := c.emulator.Serve(listener); err != nil {
				t.Error(err)
			}
		}()
		c.dial("emulator", grpc.WithTransportCredentials(insecure.NewCredentials()),
			grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return listener.DialContext(ctx) }))
		test(t, c)
	})
}

func (c *client) wait(operation string, timeout time.Duration) (*longrunningpb.Operation, error) {
	return c.WaitOperation(c.t.Context(), &longrunningpb.WaitOperationRequest{Name: operation, Timeout: durationpb.New(timeout)})
}

func TestRolloutTakesTime(t *testing.T) {
	simulated(t, emulator.Config{Latency: time.Second, Rollout: 20 * time.Second}, func(t *testing.T, c *client) {
		began := time.Now()
		op := must(c.startCreate("web", minimal))
		equal(t, "done after a short wait", must(c.wait(op.Name(), 5*time.Second)).GetDone(), false)
		during := must(c.get(web))
		equal(t, "reconciling", during.GetReconciling(), true)
		equal(t, "URLs before ready", during.GetUrls(), nil)

		equal(t, "done", must(c.wait(op.Name(), time.Hour)).GetDone(), true)
		equal(t, "time taken", time.Since(began), 21*time.Second)
		after := must(c.get(web))
		equal(t, "URL", after.GetUrls()[0], "https://web-123456789012.europe-west1.run.app")
		equal(t, "etag", after.GetEtag(), during.GetEtag())
	})
}

func TestSupersededOperation(t *testing.T) {
	for switches, want := range map[emulator.Switches]string{0: "15s 0", emulator.SupersededAborts: "5s 10"} {
		simulated(t, emulator.Config{Rollout: 10 * time.Second, Switches: switches}, func(t *testing.T, c *client) {
			began := time.Now()
			first := must(c.startCreate("web", minimal))
			time.Sleep(5 * time.Second)
			must(c.UpdateService(t.Context(), &runpb.UpdateServiceRequest{Service: named(web, image("web:2"))}))
			op := must(c.wait(first.Name(), time.Hour))
			equal(t, "time and code", fmt.Sprint(time.Since(began), op.GetError().GetCode()), want)
			equal(t, "generation", must(c.get(web)).GetGeneration(), 2)
		})
	}
}

func TestDeleteEndsRollout(t *testing.T) {
	simulated(t, emulator.Config{Rollout: time.Minute}, func(t *testing.T, c *client) {
		op := must(c.startCreate("web", minimal))
		equal(t, "delete", c.emulator.Delete(web), nil)
		_, err := op.Wait(t.Context())
		wantError(t, err, "NOT_FOUND", "does not exist")
	})
}

func TestQuotaWindowSlides(t *testing.T) {
	simulated(t, emulator.Config{WriteQuota: 2}, func(t *testing.T, c *client) {
		c.emulator.SpendWrites("acme", "europe-west1", 1)
		time.Sleep(30 * time.Second)
		must(c.create("a", minimal))
		_, err := c.create("b", minimal)
		wantError(t, err, "RESOURCE_EXHAUSTED", "limit 'Write requests per minute per region' "+
			"of service 'run.googleapis.com' for consumer 'project_number:123456789012'")
		const elsewhere = "projects/acme/locations/us-east1"
		must(c.CreateService(t.Context(), &runpb.CreateServiceRequest{Parent: elsewhere, ServiceId: "b", Service: parse(minimal)}))

		time.Sleep(30 * time.Second)
		must(c.create("b", minimal))
		_, err = c.create("c", minimal)
		wantError(t, err, "RESOURCE_EXHAUSTED", "Write requests")
	})
}

func TestPollsUseQuotaOnlyWhenSwitched(t *testing.T) {
	for switches, refused := range map[emulator.Switches]bool{0: false, emulator.PollsUseQuota: true} {
		simulated(t, emulator.Config{ReadQuota: 1, Switches: switches}, func(t *testing.T, c *client) {
			must(c.create("web", minimal))
			_, err := c.get(web)
			equal(t, "refused", err != nil, refused)
		})
	}
}

func TestSeededFaultsRepeat(t *testing.T) {
	faults := func(seed uint64) (met []emulator.Fault) {
		simulated(t, emulator.Config{FaultRate: 0.2, Seed: seed}, func(t *testing.T, c *client) {
			for i := range 200 {
				_, err := c.startCreate(fmt.Sprint("s", i), minimal)
				fault := c.emulator.Calls()[i].Fault
				equal(t, "failed", err != nil, fault != "")
				equal(t, "applied", c.emulator.Service(fmt.Sprint(parent, "/services/s", i)) != nil, fault == "" || fault == emulator.FaultLostAnswer)
				if fault != "" {
					met = append(met, fault)
				}
			}
		})
		return met
	}
	first := faults(1)
	if len(first) < 25 || len(first) > 55 {
		t.Errorf("%d of 200 calls failed, want about 40", len(first))
	}
	equal(t, "faults with the same seed", faults(1), first)
	if fmt.Sprint(faults(2)) == fmt.Sprint(first) {
		t.Error("another seed gave the same faults")
	}
}
