//go:build exhaustive

package conformance

import (
	"context"
	"slices"
	"testing"
	"time"

	"cloud.google.com/go/iam/apiv1/iampb"
	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"cloud.google.com/go/scheduler/apiv1/schedulerpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/runcue/runcue/internal/emulator"
)

// only limits a rehearsal to the check with that name.
func (r *rehearsal) only(name string) {
	r.questions = nil
	r.checks = slices.DeleteFunc(slices.Clone(checks), func(q question) bool { return q.name != name })
}

// A deviation changes the emulator's state or its answer just before a call, so that it seems to behave differently.
type deviation func(*emulator.Emulator, emulator.Call) error

func answering(code codes.Code) deviation {
	return func(*emulator.Emulator, emulator.Call) error { return status.Error(code, "different") }
}

func deleting(cloud *emulator.Emulator, call emulator.Call) error {
	_ = cloud.DeleteSubscription(call.Resource) // Before the first create, there is nothing to delete.
	return nil
}

func settingDeadline(cloud *emulator.Emulator, call emulator.Call) error {
	if cloud.Subscription(call.Resource) == nil {
		return nil
	}
	return cloud.UpdateSubscription(&pubsubpb.Subscription{Name: call.Resource, AckDeadlineSeconds: 20}, "ack_deadline_seconds")
}

func clearingPolicy(cloud *emulator.Emulator, call emulator.Call) error {
	return cloud.PutPolicy(call.Resource, &iampb.Policy{})
}

func droppingBody(cloud *emulator.Emulator, call emulator.Call) error {
	s := cloud.Schedule(call.Resource)
	s.GetHttpTarget().Body = nil
	return cloud.PutSchedule(s)
}

func changingTime(cloud *emulator.Emulator, call emulator.Call) error {
	return cloud.PutSchedule(&schedulerpb.Job{Name: call.Resource, Schedule: "0 0 2 1 *", Target: cloud.Schedule(call.Resource).GetTarget()})
}

func TestChecksNoticeADifferentServer(t *testing.T) {
	for _, c := range []struct {
		check, method string
		deviate       deviation
		seen          string
	}{
		{"repeated-create", "CreateSubscription", deleting, "the same create again was accepted"},
		{"subscription-defaults", "GetSubscription", settingDeadline, "it reads back as"},
		{"mask-resets", "UpdateSubscription", settingDeadline, "a mask of absent fields leaves"},
		{"immutable-fields", "UpdateSubscription", answering(codes.FailedPrecondition), "an update of topic answered FailedPrecondition"},
		{"retention-within-ttl", "CreateSubscription", answering(codes.OutOfRange), "answered OutOfRange"},
		{"schedule-overrides", "RunSchedule", clearingPolicy, "roles/run.invoker did not let a schedule run the job"},
		{"schedule-overrides", "RunSchedule", droppingBody, "the execution has the arguments []"},
		{"schedule-description", "UpdateSchedule", changingTime, `the time as "0 0 2 1 *"`},
	} {
		t.Run(c.check, func(t *testing.T) {
			rehearse(t, emulator.Config{}, func(t *testing.T, r *rehearsal) {
				r.only(c.check)
				r.cloud.SetHook(func(_ context.Context, call emulator.Call) error {
					if call.Method == c.method {
						return c.deviate(r.cloud, call)
					}
					return nil
				})
				result := r.finish(t.Context(), t)
				if got := result.checks[0]; got.checkOutcome() != "failed" || !slices.Equal(result.problems(), []string{c.check}) {
					t.Errorf("it is %s (%s), and the problems are %v", got.checkOutcome(), got.detail, result.problems())
				}
				wantText(t, result.String(), c.seen)
				wantOnly(t, r.cloud)
			})
		})
	}
}

func TestTheOverridesCheckWaitsForSlowGrants(t *testing.T) {
	config := realTimes()
	config.IAMDelay = 2 * time.Minute
	rehearse(t, config, func(t *testing.T, r *rehearsal) {
		r.only("schedule-overrides")
		if got := r.finish(t.Context(), t).checks[0]; got.checkOutcome() != "passed" {
			t.Errorf("it is %s (%s)", got.checkOutcome(), got.detail)
		}
		if runs := r.cloud.ExecutionsStarted(r.checks[0].resource(r.site).name()); runs != 2 {
			t.Errorf("the job ran %d times, want 2", runs)
		}
	})
}

// TestASubscriptionTooNewToReadIsRemoved interrupts during a create, so that the clean-up's read is the first one.
func TestASubscriptionTooNewToReadIsRemoved(t *testing.T) {
	rehearse(t, emulator.Config{}, func(t *testing.T, r *rehearsal) {
		r.only("repeated-create")
		ctx, interrupt := context.WithCancel(t.Context())
		defer interrupt()
		r.cloud.SetHook(func(_ context.Context, call emulator.Call) error {
			if call.Method == "CreateSubscription" {
				interrupt()
			}
			return nil
		})
		wantText(t, r.finish(ctx, t).String(), "The run stopped early", "Everything that the run created has been removed.")
		if !slices.ContainsFunc(r.cloud.Calls(), func(call emulator.Call) bool {
			return call.Method == "DeleteSubscription" && call.Status.Code() == codes.OK
		}) {
			t.Error("no subscription was deleted")
		}
		wantOnly(t, r.cloud)
	})
}
