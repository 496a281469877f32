package emulatortest

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"cloud.google.com/go/run/apiv2/runpb"
	"cloud.google.com/go/scheduler/apiv1/schedulerpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/runcue/runcue/internal/emulator"
)

// A callPattern is METHOD or METHOD:ID, where METHOD may be "*". A call to an execution also matches the ID of its job.
type callPattern string

func (p callPattern) matches(call emulator.Call) bool {
	method, id, hasID := strings.Cut(string(p), ":")
	job, _, _ := strings.Cut(call.Resource, "/executions/")
	return (method == "*" || method == call.Method) && (!hasID || id == path.Base(call.Resource) || id == path.Base(job))
}

func awaitCalls(in *invocation) error {
	args, err := in.parse(nil, "CALL [N]")
	if err != nil {
		return err
	}
	want, err := strconv.Atoi(cmp.Or(args[1], "1"))
	if err != nil {
		return err
	}
	deadline := time.Now().Add(waitLimit)
	for in.countAnswered(callPattern(args[0])) < want {
		if time.Now().After(deadline) {
			return fmt.Errorf("%d calls of %s did not come within %v", want, args[0], waitLimit)
		}
		time.Sleep(5 * time.Millisecond)
	}
	return nil
}

func (w *scriptState) countAnswered(pattern callPattern) int {
	count := 0
	for _, call := range w.emulator.Calls() {
		if call.Status != nil && pattern.matches(call) {
			count++
		}
	}
	return count
}

func resetCalls(in *invocation) error {
	in.emulator.ResetCalls()
	return nil
}

func printCalls(in *invocation) error {
	for _, call := range in.emulator.Calls() {
		if len(in.args) == 0 || slices.Contains(in.args, call.Method) {
			fmt.Fprintln(in.out, describe(call))
		}
	}
	return nil
}

var writeMethod = regexp.MustCompile(`^(Create|Update|Delete|Set|Run|Cancel|Pause|Resume)`)

func printWrites(in *invocation) error {
	calls := in.emulator.Calls()
	slices.SortStableFunc(calls, func(a, b emulator.Call) int { return strings.Compare(a.Resource, b.Resource) })
	for _, call := range calls {
		if writeMethod.MatchString(call.Method) {
			fmt.Fprintln(in.out, describe(call))
		}
	}
	return nil
}

func printCounts(in *invocation) error {
	counts := map[string]int{}
	for _, call := range in.emulator.Calls() {
		counts[call.Method]++
	}
	for _, method := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprintln(in.out, method, counts[method])
	}
	return nil
}

// describe formats a call as one line. It omits anything that differs between runs or transports.
func describe(call emulator.Call) string {
	line := call.Method + " " + path.Base(call.Resource)
	add := func(applies bool, word string) {
		if applies {
			line += " " + word
		}
	}
	add(call.Path != "", call.Path)
	add(call.Revision != "", "revision="+call.Revision)
	add(call.Token != "", "token")
	sent := sentIn(call.Request)
	mask := slices.Sorted(slices.Values(sent.mask))
	add(len(mask) > 0, "mask="+strings.Join(mask, ","))
	add(sent.etag != "", "etag")
	add(sent.revision != "", "revision="+sent.revision)
	add(sent.job.GetStartExecutionToken() != "" || sent.job.GetRunExecutionToken() != "", "token")
	add(isSet(call.Request, "force_new_revision"), "force")
	add(isSet(call.Request, "allow_missing"), "allow-missing")
	add(isSet(call.Request, "validate_only"), "validate-only")
	add(call.Status.Code() != codes.OK, "-> "+call.Status.Code().String())
	return line
}

// sent holds the request fields whose location depends on the request type.
type sent struct {
	mask           []string
	etag, revision string
	job            *runpb.Job
}

func sentIn(request proto.Message) sent {
	switch r := request.(type) {
	case *runpb.CreateServiceRequest:
		return sent{revision: r.GetService().GetTemplate().GetRevision()}
	case *runpb.UpdateServiceRequest:
		service := r.GetService()
		return sent{mask: r.GetUpdateMask().GetPaths(), etag: service.GetEtag(), revision: service.GetTemplate().GetRevision()}
	case *runpb.CreateWorkerPoolRequest:
		return sent{revision: r.GetWorkerPool().GetTemplate().GetRevision()}
	case *runpb.UpdateWorkerPoolRequest:
		pool := r.GetWorkerPool()
		return sent{mask: r.GetUpdateMask().GetPaths(), etag: pool.GetEtag(), revision: pool.GetTemplate().GetRevision()}
	case *runpb.CreateJobRequest:
		return sent{job: r.GetJob()}
	case *runpb.UpdateJobRequest:
		return sent{etag: r.GetJob().GetEtag(), job: r.GetJob()}
	case *schedulerpb.UpdateJobRequest:
		return sent{mask: r.GetUpdateMask().GetPaths()}
	case *pubsubpb.UpdateSubscriptionRequest:
		return sent{mask: r.GetUpdateMask().GetPaths()}
	case interface{ GetEtag() string }:
		return sent{etag: r.GetEtag()}
	}
	return sent{}
}

// isSet reports whether the request has the named field and the field is set.
func isSet(request proto.Message, name protoreflect.Name) bool {
	if request == nil {
		return false
	}
	field := request.ProtoReflect().Descriptor().Fields().ByName(name)
	return field != nil && request.ProtoReflect().Has(field)
}
