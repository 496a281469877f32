package emulatortest

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"cloud.google.com/go/iam/apiv1/iampb"
	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/protobuf/encoding/protojson"
)

func restoreResources(in *invocation) error {
	args, err := in.parse(nil, "DIR")
	if err != nil {
		return err
	}
	dir := in.abs(args[0])
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := in.restoreResource(filepath.Join(dir, entry.Name())); err != nil {
			return fmt.Errorf("%s: %w", entry.Name(), err)
		}
	}
	return nil
}

func (w *scriptState) restoreResource(file string) error {
	text, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	var recorded struct {
		Service, Job, Policy json.RawMessage
		Revisions            []json.RawMessage
	}
	if err := json.Unmarshal(text, &recorded); err != nil {
		return err
	}
	if recorded.Job != nil {
		job, policy := &runpb.Job{}, &iampb.Policy{}
		if err := errors.Join(protojson.Unmarshal(recorded.Job, job), protojson.Unmarshal(recorded.Policy, policy)); err != nil {
			return err
		}
		return w.emulator.RestoreJob(job, policy)
	}
	service, policy := &runpb.Service{}, &iampb.Policy{}
	if err := errors.Join(protojson.Unmarshal(recorded.Service, service), protojson.Unmarshal(recorded.Policy, policy)); err != nil {
		return err
	}
	revisions := make([]*runpb.Revision, len(recorded.Revisions))
	for i, revision := range recorded.Revisions {
		revisions[i] = &runpb.Revision{}
		if err := protojson.Unmarshal(revision, revisions[i]); err != nil {
			return err
		}
	}
	return w.emulator.Restore(service, revisions, policy)
}
