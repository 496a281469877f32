//go:build exhaustive

package conformance

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/runcue/runcue/internal/emulator"
)

func isCreate(call emulator.Call) bool { return strings.HasPrefix(call.Method, "Create") }

// isRead reports whether a call is read-only.
func isRead(call emulator.Call) bool {
	verbs := []string{"Get", "List", "Wait", "Head", "Test", "Check"}
	return slices.ContainsFunc(verbs, func(verb string) bool { return strings.HasPrefix(call.Method, verb) })
}

// putBystander creates a service that does not belong to the run.
func putBystander(t *testing.T, cloud *emulator.Emulator, name string) {
	t.Helper()
	s := hello("theirs")
	s.Name = name
	if err := cloud.Put(s); err != nil {
		t.Fatal(err)
	}
	cloud.FinishRollouts()
}

// wantUntouched checks that nothing but reads reached a resource.
func wantUntouched(t *testing.T, cloud *emulator.Emulator, name string) {
	t.Helper()
	for _, call := range cloud.Calls() {
		if call.Resource == name && !isRead(call) {
			t.Errorf("%s was sent for %s", call.Method, name)
		}
	}
}

func TestFailedQuestionsLeaveNothing(t *testing.T) {
	for name, c := range map[string]struct {
		method string // a prefix of the method name
		err    error
	}{
		"creates lose their answers": {"Create", emulator.FaultLostAnswer},
		"updates are refused":        {"Update", status.Error(codes.PermissionDenied, "refused")},
	} {
		t.Run(name, func(t *testing.T) {
			rehearse(t, emulator.Config{}, func(t *testing.T, r *rehearsal) {
				r.cloud.SetHook(func(_ context.Context, call emulator.Call) error {
					if strings.HasPrefix(call.Method, c.method) {
						return c.err
					}
					return nil
				})
				result := r.finish(t.Context(), t)
				if got := findingOf(result, emulator.UnmaskedEtagIgnored); got.value != notObserved || got.err == nil {
					t.Errorf("a question that failed is %s (%s)", got.value, got.detail)
				}
				if !slices.Contains(result.problems(), "unmasked-etag-ignored") {
					t.Errorf("the problems are %v", result.problems())
				}
				wantOnly(t, r.cloud)
			})
		})
	}
}

func TestAPanicLeavesNothing(t *testing.T) {
	rehearse(t, emulator.Config{}, func(t *testing.T, r *rehearsal) {
		r.questions = []question{{about: emulator.EarlyURLs, makes: aService, ask: func(p *probe) answer {
			p.createService(hello("1"))
			panic("a mistake")
		}}}
		wantText(t, r.finish(t.Context(), t).String(), "the question failed: panic: a mistake")
		wantOnly(t, r.cloud)
	})
}

// TestAnInterruptLeavesNothing interrupts while a create is in flight, which is when the clean-up is most
// likely to miss a resource.
func TestAnInterruptLeavesNothing(t *testing.T) {
	oneOfEachKind := []emulator.Switches{emulator.IAMNeedsREST, emulator.HiddenToken, emulator.OmittedCountKept, emulator.FillRetryConfig}
	for _, about := range oneOfEachKind {
		t.Run(about.String(), func(t *testing.T) {
			config := realTimes()
			config.Switches = emulator.SlowDelete
			rehearse(t, config, func(t *testing.T, r *rehearsal) {
				r.questions = slices.DeleteFunc(slices.Clone(questions), func(q question) bool { return !slices.Contains(oneOfEachKind, q.about) })
				ctx, interrupt := context.WithCancel(t.Context())
				defer interrupt()
				r.cloud.SetHook(func(_ context.Context, call emulator.Call) error {
					if isCreate(call) && strings.HasSuffix(call.Resource, about.String()) {
						interrupt()
						time.Sleep(callTimeout / 2)
					}
					return nil
				})
				result := r.finish(ctx, t)
				if got := findingOf(result, about); got.value != notObserved {
					t.Errorf("the question that was interrupted is %s (%s)", got.value, got.detail)
				}
				wantText(t, result.String(), "The run stopped early", "Everything that the run created has been removed.")
				time.Sleep(callTimeout) // let any create that is still in flight take effect
				wantOnly(t, r.cloud)
			})
		})
	}
}

func TestARunCleansUpBeforeItsDeadline(t *testing.T) {
	rehearse(t, emulator.Config{Rollout: time.Hour}, func(t *testing.T, r *rehearsal) {
		r.deadline = time.Now().Add(cleanUpReserve + time.Minute)
		result := r.finish(t.Context(), t)
		if !errors.Is(result.stopped, errOutOfTime) || time.Now().After(r.deadline) {
			t.Errorf("it stopped for %v, %v before the deadline", result.stopped, time.Until(r.deadline))
		}
		wantOnly(t, r.cloud)
	})
}

func TestWhatCannotBeRemovedIsNamed(t *testing.T) {
	for _, code := range []codes.Code{codes.PermissionDenied, codes.Internal} {
		t.Run(code.String(), func(t *testing.T) {
			rehearse(t, emulator.Config{}, func(t *testing.T, r *rehearsal) {
				stuck := questions[0].resource(r.site)
				r.cloud.SetHook(func(_ context.Context, call emulator.Call) error {
					if call.Method == "DeleteService" && call.Resource == stuck.name() {
						return status.Error(code, "it stays")
					}
					return nil
				})
				result := r.finish(t.Context(), t)
				if problems := result.problems(); !slices.Equal(problems, []string{"the clean-up"}) {
					t.Errorf("the problems are %v", problems)
				}
				wantText(t, result.String(), "DELETE BY HAND: "+stuck.String(), "it stays")
				wantOnly(t, r.cloud, stuck.name())
			})
		})
	}
}

func TestBystandersAreUntouched(t *testing.T) {
	rehearse(t, emulator.Config{}, func(t *testing.T, r *rehearsal) {
		sameName, samePrefix := questions[0].resource(r.site).name(), r.site.resource(aService, "theirs").name()
		putBystander(t, r.cloud, sameName)
		putBystander(t, r.cloud, samePrefix)
		wantText(t, r.finish(t.Context(), t).String(), "exists already, and is left alone")
		wantUntouched(t, r.cloud, sameName)
		wantUntouched(t, r.cloud, samePrefix)
		wantOnly(t, r.cloud, sameName, samePrefix)
	})
}

func TestADisabledAPIStopsTheRunBeforeAnyWrite(t *testing.T) {
	for _, api := range []string{"cloudresourcemanager", "run", "cloudscheduler", "pubsub"} {
		host := api + ".googleapis.com"
		t.Run(host, func(t *testing.T) {
			rehearse(t, emulator.Config{}, func(t *testing.T, r *rehearsal) {
				r.cloud.Break(emulator.DisabledAPI, host)
				_, err := r.conduct(t.Context())
				if err == nil {
					t.Fatal("the run went ahead")
				}
				wantText(t, err.Error(), host)
				if slices.ContainsFunc(r.cloud.Calls(), func(call emulator.Call) bool { return !isRead(call) }) {
					t.Error("something was written")
				}
			})
		})
	}
}

// wantPromisesKept checks each write against what the announcement says.
func wantPromisesKept(t *testing.T, calls []emulator.Call, announcement string) {
	t.Helper()
	for _, call := range calls {
		if isRead(call) {
			continue
		}
		parts := strings.Split(call.Resource, "/") // projects/PROJECT/locations/REGION/COLLECTION/ID, or projects/PROJECT/COLLECTION/ID
		announced := fmt.Sprintf("%-12s %s", strings.TrimSuffix(parts[2], "s"), parts[3])
		if parts[2] == "locations" {
			announced = parts[3] + "/" + parts[5]
		}
		if parts[1] != scratchProject || !strings.Contains(announcement, " "+announced+"\n") {
			t.Errorf("%s was sent for %s, which was not announced", call.Method, call.Resource)
		}
		request := protojson.Format(call.Request)
		for _, opening := range []string{"allUsers", "allAuthenticatedUsers", "invokerIamDisabled"} {
			if strings.Contains(request, opening) {
				t.Errorf("%s of %s has %s", call.Method, call.Resource, opening)
			}
		}
		for _, image := range imageField.FindAllStringSubmatch(request, -1) {
			if !strings.HasPrefix(image[1], samples) {
				t.Errorf("%s runs %s, which is no sample", call.Resource, image[1])
			}
		}
	}
}

var imageField = regexp.MustCompile(`"image":\s*"([^"]*)"`)
