// Package schedule converts between runcue's schedules and Cloud Scheduler jobs, and compares jobs while ignoring Scheduler's defaults.
// It does no I/O.
package schedule

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/runcue/runcue/internal/api/addr"
)

// A Schedule runs a job or calls a service. The zero value of a field means its default.
type Schedule struct {
	Name       string // its key under `schedules`
	ID, Region string

	Description     string
	Cron, TimeZone  string
	AttemptDeadline time.Duration
	RetryConfig     RetryConfig
	ServiceAccount  string
	// Paused is nil unless it is declared.
	Paused *bool

	// These fields apply only to a service's schedule.
	Path, Method, Body string
	Headers            map[string]string

	// These fields apply only to a job's schedule. Args is nil unless it is declared.
	Args []string
	Env  map[string]string
}

// A RetryConfig says how Scheduler repeats a call that has failed.
type RetryConfig struct {
	RetryCount, MaxDoublings                                 int32
	MaxRetryDuration, MinBackoffDuration, MaxBackoffDuration time.Duration
}

// An ID identifies a Scheduler job.
type ID struct {
	addr.Location
	Name string
}

// FullName returns "projects/P/locations/R/jobs/N".
func (id ID) FullName() string { return id.Parent() + "/jobs/" + id.Name }

// IDFor returns the ID of the schedule's Scheduler job, given the resource that it belongs to.
func (s Schedule) IDFor(target addr.ID) ID {
	return ID{addr.Location{Project: target.Project, Region: cmp.Or(s.Region, target.Region)}, cmp.Or(s.ID, target.Name+"-"+s.Name)}
}

// IsReservedHeader reports whether Scheduler sets the header itself.
func IsReservedHeader(name string) bool {
	name = strings.ToLower(name)
	return slices.Contains([]string{"authorization", "content-length", "host", "user-agent"}, name) ||
		strings.HasPrefix(name, "x-google-") || strings.HasPrefix(name, "x-appengine-") || strings.HasPrefix(name, "x-cloudscheduler")
}
