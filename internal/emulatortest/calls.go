package emulatortest

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/grpc/codes"

	"github.com/runcue/runcue/internal/emulator"
)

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
		mask, revision := slices.Sorted(slices.Values(request.GetUpdateMask().GetPaths())), request.GetService().GetTemplate().GetRevision()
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
