package schedule

import (
	"encoding/json"
	"maps"
	"slices"

	"cloud.google.com/go/run/apiv2/runpb"
	"cloud.google.com/go/scheduler/apiv1/schedulerpb"
	"google.golang.org/protobuf/encoding/protojson"
)

// The request that runs a job may have the body {"overrides": {"containerOverrides": [...], ...}}. Versions 1 and 2 of the API
// agree on containerOverrides, but not on its siblings. So this file edits only that member, and keeps the others as they are.

type (
	jsonObject        = map[string]json.RawMessage
	containerOverride = runpb.RunJobRequest_Overrides_ContainerOverride
)

// The API accepts both spellings.
const containersKey, containersProtoKey = "containerOverrides", "container_overrides"

// SendsOverrides reports whether the Scheduler job runs its job with overrides of any kind, which needs an extra permission.
func SendsOverrides(job *schedulerpb.Job) bool {
	_, overrides := parseBody(job.GetHttpTarget().GetBody())
	return overrides != nil
}

// parseBody returns the members of a request's body, and of its overrides. Either is nil if it is not a JSON object.
func parseBody(body []byte) (request, overrides jsonObject) {
	_ = json.Unmarshal(body, &request) // an empty body is common, and Cloud Run refuses a malformed one
	_ = json.Unmarshal(request["overrides"], &overrides)
	return request, overrides
}

// withOverrides returns the body with the schedule's args and env in place of all its container overrides.
func (s Schedule) withOverrides(body []byte, container string) []byte {
	request, overrides := jsonObject{}, jsonObject{}
	liveRequest, liveOverrides := parseBody(body)
	maps.Copy(request, liveRequest)
	maps.Copy(overrides, liveOverrides)
	delete(request, "overrides")
	delete(overrides, containersKey)
	delete(overrides, containersProtoKey)
	if s.Declares(Overrides) {
		override := &containerOverride{Name: container, Args: s.Args, ClearArgs: s.Args != nil && len(s.Args) == 0}
		for _, name := range slices.Sorted(maps.Keys(s.Env)) {
			override.Env = append(override.Env, &runpb.EnvVar{Name: name, Values: &runpb.EnvVar_Value{Value: s.Env[name]}})
		}
		encoded, _ := protojson.Marshal(override) // CUE's strings are valid UTF-8
		overrides[containersKey] = encode([]json.RawMessage{encoded})
	}
	if len(overrides) > 0 {
		request["overrides"] = encode(overrides)
	}
	if len(request) == 0 {
		return nil
	}
	return encode(request)
}

func encode[T jsonObject | []json.RawMessage](value T) json.RawMessage {
	encoded, _ := json.Marshal(value) // the parts are valid JSON
	return encoded
}

// readOverrides returns the args and env that a request's body gives to the container.
// If the container overrides say anything else, it returns them only as the JSON text other.
func readOverrides(body []byte, container string) (args []string, env map[string]string, other string) {
	_, overrides := parseBody(body)
	list := slices.Concat(overrides[containersKey], overrides[containersProtoKey])
	var items []json.RawMessage
	if err := json.Unmarshal(list, &items); err != nil || len(items) > 1 {
		return nil, nil, string(list)
	}
	if len(items) == 0 {
		return nil, nil, ""
	}
	var override containerOverride
	usesSecret := func(v *runpb.EnvVar) bool { return v.GetValueSource() != nil }
	err := protojson.Unmarshal(items[0], &override)
	if err != nil || override.GetName() != "" && override.GetName() != container || slices.ContainsFunc(override.GetEnv(), usesSecret) {
		return nil, nil, string(list)
	}
	if args = override.GetArgs(); override.GetClearArgs() {
		args = []string{}
	}
	env = map[string]string{}
	for _, v := range override.GetEnv() {
		env[v.GetName()] = v.GetValue()
	}
	return args, env, ""
}
