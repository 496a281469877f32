package emulatortest

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"cloud.google.com/go/longrunning/autogen/longrunningpb"
	run "cloud.google.com/go/run/apiv2"
	"cloud.google.com/go/run/apiv2/runpb"
	"github.com/spf13/pflag"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/fieldmaskpb"
)

// parseService is parse for a usage that starts with SERVICE, whose full name it also gives.
func (in *invocation) parseService(flags *pflag.FlagSet, usage string) (string, []string, error) {
	args, err := in.parse(flags, usage)
	if err != nil {
		return "", nil, err
	}
	name, err := in.resolve(args[0])
	return name, args, err
}

// A writer makes another tool's calls to one service.
type writer struct {
	client *run.ServicesClient
	name   string
	async  bool
}

// newWriter parses the command's flags, to which it adds --async.
func (in *invocation) newWriter(flags *pflag.FlagSet, usage string) (*writer, []string, error) {
	async := flags.Bool("async", false, "")
	name, args, err := in.parseService(flags, usage)
	if err != nil {
		return nil, nil, err
	}
	return &writer{client: in.client, name: name, async: *async}, args, nil
}

func (w *writer) get() (*runpb.Service, error) {
	return w.client.GetService(context.Background(), &runpb.GetServiceRequest{Name: w.name})
}

func (w *writer) create(service *runpb.Service) error {
	op, err := w.client.CreateService(context.Background(), &runpb.CreateServiceRequest{
		Parent: path.Dir(path.Dir(w.name)), ServiceId: path.Base(w.name), Service: service,
	})
	if err != nil {
		return err
	}
	return w.wait(op.Name())
}

func (w *writer) update(service *runpb.Service, mask ...string) error {
	op, err := w.client.UpdateService(context.Background(), &runpb.UpdateServiceRequest{
		Service: service, UpdateMask: &fieldmaskpb.FieldMask{Paths: mask},
	})
	if err != nil {
		return err
	}
	return w.wait(op.Name())
}

func (w *writer) wait(operation string) error {
	if w.async {
		return nil
	}
	request := &longrunningpb.WaitOperationRequest{Name: operation, Timeout: durationpb.New(waitLimit)}
	op, err := w.client.WaitOperation(context.Background(), request)
	if err != nil {
		return err
	}
	if !op.GetDone() {
		return errors.New("the rollout has not ended; use --async not to wait for it")
	}
	return status.ErrorProto(op.GetError())
}

// newJSONWriter also gives the JSON that follows SERVICE, or that is in the file named there.
func (in *invocation) newJSONWriter() (*writer, []byte, error) {
	w, args, err := in.newWriter(newFlags(), "SERVICE JSON")
	if err != nil {
		return nil, nil, err
	}
	source := args[1]
	if strings.HasPrefix(source, "{") {
		return w, []byte(source), nil
	}
	text, err := os.ReadFile(in.abs(source))
	return w, text, err
}

func createFromJSON(in *invocation) error {
	w, text, err := in.newJSONWriter()
	if err != nil {
		return err
	}
	var service runpb.Service
	if err := protojson.Unmarshal(text, &service); err != nil {
		return err
	}
	return w.create(&service)
}

func patchFromJSON(in *invocation) error {
	w, text, err := in.newJSONWriter()
	if err != nil {
		return err
	}
	var patch map[string]any
	if err := json.Unmarshal(text, &patch); err != nil {
		return err
	}
	service, err := w.get()
	if err != nil {
		return err
	}
	live, err := toJSON(service)
	if err != nil {
		return err
	}
	patched, err := json.Marshal(mergePatch(live, patch))
	if err != nil {
		return err
	}
	if err := protojson.Unmarshal(patched, service); err != nil {
		return err
	}
	return w.update(service, slices.Collect(maps.Keys(patch))...)
}

// mergePatch applies a patch of RFC 7386.
func mergePatch(target, patch any) any {
	changes, ok := patch.(map[string]any)
	if !ok {
		return patch
	}
	merged, ok := target.(map[string]any)
	if !ok {
		merged = map[string]any{}
	}
	for key, change := range changes {
		if change == nil {
			delete(merged, key)
		} else {
			merged[key] = mergePatch(merged[key], change)
		}
	}
	return merged
}

func addUnknown(in *invocation) error {
	w, _, err := in.newWriter(newFlags(), "SERVICE")
	if err != nil {
		return err
	}
	service, err := w.get()
	if err != nil {
		return err
	}
	service.Template.Revision = ""
	tag := protowire.AppendTag(nil, 9999, protowire.BytesType)
	service.Template.ProtoReflect().SetUnknown(protowire.AppendString(tag, "newer than the client"))
	return w.update(service, "template")
}

func deleteService(in *invocation) error {
	w, _, err := in.newWriter(newFlags(), "SERVICE")
	if err != nil {
		return err
	}
	op, err := w.client.DeleteService(context.Background(), &runpb.DeleteServiceRequest{Name: w.name})
	if err != nil {
		return err
	}
	return w.wait(op.Name())
}
