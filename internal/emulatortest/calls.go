package emulatortest

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/grpc/codes"

	"github.com/runcue/runcue/internal/emulator"
)

// A callPattern is METHOD or METHOD:ID, where the method may be a star.
type callPattern string

func (p callPattern) matches(call emulator.Call) bool {
	method, id, hasID := strings.Cut(string(p), ":")
	return (method == "*" || method == call.Method) && (!hasID || id == path.Base(call.Resource))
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

func (w *world) countAnswered(pattern callPattern) int {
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

func printWrites(in *invocation) error {
	calls := in.emulator.Calls()
	slices.SortStableFunc(calls, func(a, b emulator.Call) int { return strings.Compare(a.Resource, b.Resource) })
	for _, call := range calls {
		if slices.Contains([]string{"CreateService", "UpdateService", "DeleteService", "SetIamPolicy"}, call.Method) {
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

// describe gives a call in one line, with nothing that differs between runs or transports.
func describe(call emulator.Call) string {
	line := call.Method + " " + path.Base(call.Resource)
	add := func(applies bool, word string) {
		if applies {
			line += " " + word
		}
	}
	switch request := call.Request.(type) {
	case *runpb.CreateServiceRequest:
		revision := request.GetService().GetTemplate().GetRevision()
		add(revision != "", "revision="+revision)
		add(request.GetValidateOnly(), "validate-only")
	case *runpb.UpdateServiceRequest:
		mask := slices.Sorted(slices.Values(request.GetUpdateMask().GetPaths()))
		revision := request.GetService().GetTemplate().GetRevision()
		add(len(mask) > 0, "mask="+strings.Join(mask, ","))
		add(request.GetService().GetEtag() != "", "etag")
		add(revision != "", "revision="+revision)
		add(request.GetForceNewRevision(), "force")
		add(request.GetAllowMissing(), "allow-missing")
		add(request.GetValidateOnly(), "validate-only")
	case *runpb.DeleteServiceRequest:
		add(request.GetEtag() != "", "etag")
		add(request.GetValidateOnly(), "validate-only")
	}
	add(call.Status.Code() != codes.OK, "-> "+call.Status.Code().String())
	return line
}
