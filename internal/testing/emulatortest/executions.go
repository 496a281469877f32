package emulatortest

import (
	"context"
	"fmt"
	"path"
	"slices"

	"cloud.google.com/go/run/apiv2/runpb"
)

func printExecutions(in *invocation) error {
	job, _, _, err := in.live("ID", jobs)
	if err != nil {
		return err
	}
	for _, x := range in.emulator.Executions(job.name) {
		fmt.Fprintln(in.out, path.Base(x.GetName()), executionState(x))
	}
	return nil
}

// executionState returns the state to print for an execution. A pending execution is reported as running.
func executionState(x *runpb.Execution) string {
	conditions := x.GetConditions()
	completed := conditions[slices.IndexFunc(conditions, func(c *runpb.Condition) bool { return c.GetType() == "Completed" })]
	switch {
	case completed.GetExecutionReason() == runpb.Condition_CANCELLED:
		return "cancelled"
	case completed.GetState() == runpb.Condition_CONDITION_FAILED:
		return "failed"
	case completed.GetState() == runpb.Condition_CONDITION_SUCCEEDED:
		return "succeeded"
	}
	return "running"
}

func execute(in *invocation) error {
	w, _, err := in.newWriter(newFlags(), "ID", jobs)
	if err != nil {
		return err
	}
	return w.wait(w.clients.jobs.RunJob(context.Background(), &runpb.RunJobRequest{Name: w.name}))
}

func cancelExecutions(in *invocation) error {
	w, _, err := in.newWriter(newFlags(), "ID", jobs)
	if err != nil {
		return err
	}
	unfinished := slices.DeleteFunc(in.emulator.Executions(w.name), func(x *runpb.Execution) bool { return !x.GetReconciling() })
	if len(unfinished) == 0 {
		return fmt.Errorf("%s has no unfinished execution", w.name)
	}
	for _, x := range unfinished {
		request := &runpb.CancelExecutionRequest{Name: x.GetName()}
		if err := w.wait(w.clients.executions.CancelExecution(context.Background(), request)); err != nil {
			return err
		}
	}
	return nil
}

func deleteExecutions(in *invocation) error {
	job, _, err := in.parseTarget(nil, "ID", jobs)
	if err != nil {
		return err
	}
	return in.emulator.DeleteExecutions(job.name)
}
