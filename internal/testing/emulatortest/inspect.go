package emulatortest

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"cloud.google.com/go/run/apiv2/runpb"
	"cloud.google.com/go/scheduler/apiv1/schedulerpb"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
)

// live parses the arguments. It returns the target named by the first argument, a copy of that resource,
// and all the arguments.
func (in *invocation) live(usage string, kinds ...*kind) (target, proto.Message, []string, error) {
	t, args, err := in.parseTarget(nil, usage, kinds...)
	if err != nil {
		return t, nil, nil, err
	}
	resource, err := in.read(t)
	return t, resource, args, err
}

func stateOf(ready *runpb.Condition) string {
	switch ready.GetState() {
	case runpb.Condition_CONDITION_SUCCEEDED:
		return "ready"
	case runpb.Condition_CONDITION_FAILED:
		return "failed"
	}
	return "reconciling"
}

// printAll lists the resources of the kind.
func (k *kind) printAll(in *invocation) error {
	for _, name := range k.names(in.emulator) {
		var state string
		switch resource := k.get(in.emulator, name).(type) {
		case *schedulerpb.Job:
			state = strings.ToLower(resource.GetState().String())
		case interface{ GetTerminalCondition() *runpb.Condition }:
			state = stateOf(resource.GetTerminalCondition())
		}
		fmt.Fprintln(in.out, path.Join(idsOf(name)[1:]...), state)
	}
	return nil
}

func printRevisions(in *invocation) error {
	t, _, _, err := in.live("RESOURCE", runKinds...)
	if err != nil {
		return err
	}
	for _, r := range in.emulator.Revisions(t.name) {
		fmt.Fprintln(in.out, path.Base(r.GetName()), stateOf(r.GetConditions()[0]))
	}
	return nil
}

// printTraffic prints a service's traffic or a worker pool's instance splits. It prints nothing for a job.
func printTraffic(in *invocation) error {
	_, resource, _, err := in.live("RESOURCE", runKinds...)
	if err != nil {
		return err
	}
	pool, _ := resource.(*runpb.WorkerPool)
	for _, split := range pool.GetInstanceSplitStatuses() {
		line := fmt.Sprintf("%d%% %s", split.GetPercent(), split.GetRevision())
		if split.GetType() == runpb.InstanceSplitAllocationType_INSTANCE_SPLIT_ALLOCATION_TYPE_LATEST {
			line += " latest"
		}
		fmt.Fprintln(in.out, line)
	}
	service, _ := resource.(*runpb.Service)
	for _, t := range service.GetTrafficStatuses() {
		line := fmt.Sprintf("%d%% %s", t.GetPercent(), t.GetRevision())
		if t.GetType() == toLatest {
			line = fmt.Sprintf("%d%% %s latest", t.GetPercent(), path.Base(service.GetLatestReadyRevision()))
		}
		if t.GetTag() != "" {
			line += " tag=" + t.GetTag()
		}
		fmt.Fprintln(in.out, line)
	}
	return nil
}

func printPolicy(in *invocation) error {
	t, _, _, err := in.live("RESOURCE", policyKinds...)
	if err != nil {
		return err
	}
	for _, binding := range in.emulator.Policy(t.name).GetBindings() {
		for _, member := range binding.GetMembers() {
			if condition := binding.GetCondition(); condition != nil {
				member += " if " + condition.GetTitle()
			}
			fmt.Fprintln(in.out, binding.GetRole(), member)
		}
	}
	return nil
}

func printUnknown(in *invocation) error {
	t, resource, _, err := in.live("RESOURCE", updatableKinds...)
	if err != nil {
		return err
	}
	number, _, n := protowire.ConsumeField(t.kind.unknownHolder(resource).GetUnknown())
	if n < 0 {
		return fmt.Errorf("the %s has no unknown field", t.kind.unknownIn)
	}
	fmt.Fprintln(in.out, t.kind.unknownIn, "field", number)
	return nil
}

func printField(in *invocation) error {
	_, resource, args, err := in.live("RESOURCE [PATH]", anyKind...)
	if err != nil {
		return err
	}
	whole, err := toJSON(resource)
	if err != nil {
		return err
	}
	value := valueAt(whole, args[1])
	if value == nil {
		return fmt.Errorf("%s has no %s", args[0], args[1])
	}
	encoder := json.NewEncoder(in.out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

func toJSON(resource proto.Message) (value any, err error) {
	text, err := protojson.Marshal(resource)
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(text, &value)
	return value, err
}

// valueAt returns the value at a dotted path in decoded JSON, or nil if there is none. The last key may
// itself contain dots, as label keys do.
func valueAt(value any, path string) any {
	if path == "" {
		return value
	}
	key, rest, _ := strings.Cut(path, ".")
	switch value := value.(type) {
	case map[string]any:
		if whole, ok := value[path]; ok {
			return whole
		}
		return valueAt(value[key], rest)
	case []any:
		i, err := strconv.Atoi(key)
		if err != nil {
			i = slices.IndexFunc(value, func(item any) bool { return valueAt(item, "name") == key })
		}
		if i >= 0 && i < len(value) {
			return valueAt(value[i], rest)
		}
	}
	return nil
}
