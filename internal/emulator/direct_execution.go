package emulator

import "cloud.google.com/go/run/apiv2/runpb"

// Executions returns copies of the executions of a job, oldest first.
func (e *Emulator) Executions(job string) []*runpb.Execution {
	e.mu.Lock()
	defer e.mu.Unlock()
	j, err := e.findJob(job)
	if err != nil {
		return nil
	}
	var views []*runpb.Execution
	for _, x := range j.live() {
		views = append(views, x.render())
	}
	return views
}

// ExecutionsStarted returns how many executions have ever started for the job with the given full name. The count
// includes executions that have since been deleted, individually or with their job.
func (e *Emulator) ExecutionsStarted(job string) int {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.historyOf(job).started
}

// Execute runs a job, as another client would. The execution takes the configured time.
func (e *Emulator) Execute(job string) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	_, err := e.runJob(&Call{Resource: job, outsider: directAccount}, &runpb.RunJobRequest{Name: job})
	return err
}

// DeleteExecutions deletes all executions of a job, as another client would.
func (e *Emulator) DeleteExecutions(job string) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	j, err := e.findJob(job)
	if err != nil {
		return err
	}
	for _, x := range j.live() {
		x.delete()
	}
	j.reconcile()
	return nil
}
