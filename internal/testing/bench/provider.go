//go:build unix

package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"
)

// checkProvider tests the emulator against Google's Terraform provider. The provider must be able to create, refresh,
// update and delete resources, and must find no drift between those steps.
func (b *bench) checkProvider(ctx context.Context) (result, error) {
	f := newFleet(layers)
	for i := range f {
		f[i].rollout = 100 * time.Millisecond
	}
	work := "Create, refresh, update and delete " + services(len(f)) + ", a job, a pool, a schedule and a subscription"
	return b.compare(work, []tool{tofu}, func(t tool) (total cost, err error) {
		s, err := b.newSite(ctx, t, f)
		if err != nil {
			return total, err
		}
		for _, next := range []stage{{f, 1}, {f.changed(), 2}, {}} {
			c, err := s.reach(ctx, next)
			if err != nil {
				return total, err
			}
			total = total.plus(c)
		}
		return total, nil
	})
}

// A stage is a set of resources for the provider to deploy.
type stage struct {
	services fleet
	version  int // the version of the job, the pool, the schedule and the subscription; 0 omits them
}

// reach applies a stage, checks that it is live, and fails unless the plan is then empty.
func (s *site) reach(ctx context.Context, next stage) (cost, error) {
	if err := s.describe(next.services); err != nil {
		return cost{}, err
	}
	var text string
	if next.version > 0 {
		text = fmt.Sprintf(tofuOtherKinds, region, project, next.version) + pubsubConfig(next.version, next.services[0].name)
	}
	if err := os.WriteFile(filepath.Join(s.dir, "other.tf"), []byte(text), 0o644); err != nil {
		return cost{}, err
	}
	applied, err := s.apply(ctx)
	if err != nil {
		return applied, err
	}
	if err := s.checkOtherKinds(next.version); err != nil {
		return applied, err
	}
	if err := s.checkPubSub(next.version); err != nil {
		return applied, err
	}
	planned, err := s.run(ctx, planStep()[s.tool]...)
	return applied.plus(planned), err
}

func (s *site) checkOtherKinds(version int) error {
	var live, want []string
	for _, name := range s.emulator.JobNames() {
		live = append(live, s.emulator.Job(name).GetTemplate().GetTemplate().GetContainers()[0].GetImage())
	}
	for _, name := range s.emulator.PoolNames() {
		live = append(live, s.emulator.Pool(name).GetTemplate().GetContainers()[0].GetImage())
	}
	for _, name := range s.emulator.ScheduleNames() {
		live = append(live, s.emulator.Schedule(name).GetSchedule())
	}
	if version > 0 {
		v := strconv.Itoa(version)
		want = []string{"report:" + v, "worker:" + v, "0 " + v + " * * *"}
	}
	if !slices.Equal(live, want) {
		return fmt.Errorf("after %s, the job, the pool and the schedule have %q and not %q", s.tool, live, want)
	}
	return nil
}

// tofuOtherKinds is a format string. Its arguments are the region, the project and the version.
const tofuOtherKinds = `resource "google_cloud_run_v2_job" "report" {
  name                = "report"
  location            = %[1]q
  deletion_protection = false
  template {
    template {
      max_retries = 0
      containers {
        image = "report:%[3]d"
      }
    }
  }
}

resource "google_cloud_run_v2_worker_pool" "worker" {
  name                = "worker"
  location            = %[1]q
  deletion_protection = false
  scaling {
    manual_instance_count = 2 - %[3]d
  }
  template {
    containers {
      image = "worker:%[3]d"
    }
  }
}

resource "google_cloud_scheduler_job" "nightly" {
  name     = "nightly"
  region   = %[1]q
  schedule = "0 %[3]d * * *"
  paused   = %[3]d == 2
  retry_config {
    retry_count = %[3]d
  }
  http_target {
    # The provider takes a method that the server fills in for drift.
    http_method = "POST"
    uri         = "https://run.googleapis.com/v2/${google_cloud_run_v2_job.report.id}:run"
    oauth_token {
      service_account_email = "runtime@%[2]s.iam.gserviceaccount.com"
    }
  }
}
`
