package report

import (
	"fmt"
	"io"

	"github.com/runcue/runcue/internal/deploy/status"
)

// writeFailureDetails writes the log of a resource's failed rollout, and then its failed execution and schedules with their logs.
func writeFailureDetails(w io.Writer, s status.Status, style Style) {
	heading := func(format string, args ...any) {
		for _, line := range style.wrapLine(Plain(fmt.Sprintf(format, args...))) {
			fmt.Fprintln(w, style.red(line))
		}
	}
	writeLog(w, s.Log.URL, s.Log.Lines)
	if failed := s.FailedExecution; failed != nil {
		if isReported := failed.Reason == s.Failure() && s.Log.URL == ""; !isReported {
			heading("%s: %s", s.Key, failed.Reason)
		}
		writeLog(w, failed.Log.URL, failed.Log.Lines)
	}
	for _, each := range s.Schedules {
		if reason := each.Failure(); reason != "" {
			heading("%s: schedule %s failed: %s", s.Key, each.Name, reason)
			writeLog(w, each.Log.URL, each.Log.Lines)
		}
	}
	for _, each := range s.Subscriptions {
		if each.Failure != "" {
			heading("%s: subscription %s failed: %s", s.Key, each.Name, each.Failure)
		}
	}
}

// containerRows returns a row for each container's image. It returns none for a single container, whose image is in the table.
func containerRows(s status.Status) [][]string {
	if len(s.Images) < 2 {
		return nil
	}
	var rows [][]string
	for _, image := range s.Images {
		rows = append(rows, []string{"  container " + image.Container, shortImage(image.Reference)})
	}
	return rows
}

// The fields of these objects are public: add to them, but never rename or remove one.
type (
	containerJSON struct {
		Name  string `json:"name"`
		Image string `json:"image"`
	}
	failureLogJSON struct {
		LogURL   string   `json:"logUrl,omitempty"`
		LogLines []string `json:"logLines,omitempty"`
	}
)

func containersOf(s status.Status) []containerJSON {
	var all []containerJSON
	for _, image := range s.Images {
		all = append(all, containerJSON{image.Container, image.Reference})
	}
	return all
}

func failureLogOf(log status.Log) failureLogJSON { return failureLogJSON{log.URL, plainLog(log.Lines)} }
