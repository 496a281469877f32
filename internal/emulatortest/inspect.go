package emulatortest

import (
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
)

// live gives the service that the first argument names, and all the arguments.
func (in *invocation) live(usage string) (*runpb.Service, []string, error) {
	name, args, err := in.parseService(nil, usage)
	if err != nil {
		return nil, nil, err
	}
	service := in.emulator.Service(name)
	if service == nil {
		return nil, nil, fmt.Errorf("%s does not exist", name)
	}
	return service, args, nil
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

func printServices(in *invocation) error {
	for _, name := range in.emulator.Names() {
		fmt.Fprintln(in.out, path.Join(idsOf(name)[1:]...), stateOf(in.emulator.Service(name).GetTerminalCondition()))
	}
	return nil
}

func printRevisions(in *invocation) error {
	service, _, err := in.live("SERVICE")
	if err != nil {
		return err
	}
	for _, r := range in.emulator.Revisions(service.GetName()) {
		fmt.Fprintln(in.out, path.Base(r.GetName()), stateOf(r.GetConditions()[0]))
	}
	return nil
}

func printTraffic(in *invocation) error {
	service, _, err := in.live("SERVICE")
	if err != nil {
		return err
	}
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
	service, _, err := in.live("SERVICE")
	if err != nil {
		return err
	}
	for _, binding := range in.emulator.Policy(service.GetName()).GetBindings() {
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
	service, _, err := in.live("SERVICE")
	if err != nil {
		return err
	}
	number, _, n := protowire.ConsumeField(service.GetTemplate().ProtoReflect().GetUnknown())
	if n < 0 {
		return errors.New("the template has no unknown field")
	}
	fmt.Fprintln(in.out, "template field", number)
	return nil
}

func printField(in *invocation) error {
	service, args, err := in.live("SERVICE [PATH]")
	if err != nil {
		return err
	}
	whole, err := toJSON(service)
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

func toJSON(service *runpb.Service) (value any, err error) {
	text, err := protojson.Marshal(service)
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(text, &value)
	return value, err
}

// valueAt follows a dotted path through decoded JSON, and gives nil if it leads
// nowhere. The last key may hold dots itself, as labels do.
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
