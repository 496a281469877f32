package emulator_test

import (
	"fmt"
	"testing"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/fieldmaskpb"

	"github.com/runcue/runcue/internal/emulator"
)

const worker = parent + "/workerPools/worker"

func poolWith(fields string) *runpb.WorkerPool {
	return fromJSON(&runpb.WorkerPool{}, fmt.Sprintf(`{"name": %q, %s}`, worker, fields))
}

func poolOf(image string) *runpb.WorkerPool {
	return poolWith(fmt.Sprintf(`"template": {"containers": [{"image": %q}]}`, image))
}

func (c *client) sendPool(request *runpb.UpdateWorkerPoolRequest) (*runpb.WorkerPool, error) {
	op, err := c.pools.UpdateWorkerPool(c.t.Context(), request)
	if err != nil {
		return nil, err
	}
	return op.Wait(c.t.Context())
}

func (c *client) putPool(pool *runpb.WorkerPool, mask ...string) (*runpb.WorkerPool, error) {
	return c.sendPool(&runpb.UpdateWorkerPoolRequest{WorkerPool: pool, UpdateMask: &fieldmaskpb.FieldMask{Paths: mask}, AllowMissing: true})
}

func TestPoolLifecycle(t *testing.T) {
	onBothTransports(t, emulator.Config{}, func(t *testing.T, c *client) {
		sent := poolOf("worker:1")
		sent.Name = ""
		request := &runpb.CreateWorkerPoolRequest{Parent: parent, WorkerPoolId: "worker", WorkerPool: sent}
		created := must(must(c.pools.CreateWorkerPool(t.Context(), request)).Wait(t.Context()))
		equal(t, "template", created.GetTemplate(), poolWith(`"template": {
			"serviceAccount": "123456789012-compute@developer.gserviceaccount.com",
			"containers": [{"image": "worker:1", "resources": {"limits": {"cpu": "1000m", "memory": "512Mi"}}}]}`).GetTemplate())
		equal(t, "count", created.GetScaling().GetManualInstanceCount(), 1)

		stopped := must(c.putPool(poolWith(`"scaling": {"manualInstanceCount": 0}`), "scaling.manual_instance_count"))
		equal(t, "count", stopped.GetScaling().ManualInstanceCount, new(int32(0)))
		_, err := c.putPool(created, "scaling", "etag")
		wantError(t, err, "ABORTED", "Conflict for resource 'worker'")
		forced := must(c.sendPool(&runpb.UpdateWorkerPoolRequest{WorkerPool: stopped, ForceNewRevision: true}))
		revisions := must(ids(c.revisions.ListRevisions(t.Context(), &runpb.ListRevisionsRequest{Parent: worker}).All()))
		equal(t, "revisions", revisions, []string{"worker-00002-bcd", "worker-00001-abc"})
		latest := must(c.revisions.GetRevision(t.Context(), &runpb.GetRevisionRequest{Name: forced.GetLatestReadyRevision()}))
		equal(t, "latest", latest.GetName(), worker+"/revisions/worker-00002-bcd")

		must(c.pools.DeleteWorkerPool(t.Context(), &runpb.DeleteWorkerPoolRequest{Name: worker}))
		_, err = c.pools.GetWorkerPool(t.Context(), &runpb.GetWorkerPoolRequest{Name: worker})
		wantError(t, err, "NOT_FOUND", "of kind 'WORKER_POOL'")
	})
}

func TestPoolSplits(t *testing.T) {
	pin := func(revision string, percent int) *runpb.WorkerPool {
		return poolWith(fmt.Sprintf(`"instanceSplits": [{"type": 2, "revision": %q, "percent": %d}]`, revision, percent))
	}
	onBothTransports(t, emulator.Config{}, func(t *testing.T, c *client) {
		running := func() string { return c.emulator.Pool(worker).GetInstanceSplitStatuses()[0].GetRevision() }
		c.emulator.Break(emulator.CrashingImage, "")
		must(c.putPool(poolOf("worker:1")))
		latest := must(c.putPool(poolOf("worker:2"))).GetInstanceSplitStatuses()[0]
		equal(t, "the revision in the status of LATEST", latest.GetRevision(), "")
		equal(t, "before a pin", running(), "worker-00002-bcd")
		must(c.putPool(pin("worker-00001-abc", 100), "instance_splits"))
		equal(t, "after a pin", running(), "worker-00001-abc")

		_, err := c.putPool(pin("worker-00001-abc", 90), "instance_splits")
		wantError(t, err, "INVALID_ARGUMENT", "adds to 90")
		_, err = c.putPool(pin("worker-other", 100), "instance_splits")
		wantError(t, err, "FAILED_PRECONDITION", "Revision 'worker-other' does not exist")
		_, err = c.putPool(poolOf("missing"))
		wantError(t, err, "NOT_FOUND", "Image 'missing' not found.")
		equal(t, "after failures", running(), "worker-00001-abc")
	})
}

func TestPoolValidation(t *testing.T) {
	onBothTransports(t, emulator.Config{}, func(t *testing.T, c *client) {
		for want, fields := range map[string]string{
			"CPU idle must be set to false": `"template": {"containers": [{"image": "a", "resources": {"cpuIdle": true}}]}`,
			"Total cpu < 1":                 `"template": {"containers": [{"image": "a", "resources": {"limits": {"cpu": "0.5"}}}]}`,
			"prefixed with 'worker-'":       `"template": {"containers": [{"image": "a"}], "revision": "other"}`,
			"must not be negative":          `"template": {"containers": [{"image": "a"}]}, "scaling": {"manualInstanceCount": -1}`,
		} {
			_, err := c.putPool(poolWith(fields))
			wantError(t, err, "INVALID_ARGUMENT", want)
		}
	})
}

func TestPoolSwitches(t *testing.T) {
	for _, s := range []switchCase{
		{emulator.OmittedCountKept, func(c *client) string {
			must(c.putPool(poolWith(`"template": {"containers": [{"image": "a"}]}, "scaling": {"manualInstanceCount": 7}`)))
			return fmt.Sprint(must(c.putPool(poolOf("b"))).GetScaling().GetManualInstanceCount())
		}, "1", "7"},
		{emulator.MaskedEtagIgnored, func(c *client) string {
			stale := must(c.putPool(poolOf("a")))
			equal(t, "error", c.emulator.PutPool(poolOf("b")), nil)
			_, err := c.putPool(stale, "template", "etag")
			return status.Code(err).String()
		}, "Aborted", "OK"},
	} {
		s.check(t)
	}
}
