package cloudrun

import (
	"context"
	"fmt"
	"net/url"
	"strings"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/google/transport"
)

var resourceManager = transport.API{
	Host: "cloudresourcemanager.googleapis.com",
	Role: func(transport.Request, string) string { return "roles/browser on the project" },
}

// ProjectNumber asks Resource Manager for a project's number.
func (c *Client) ProjectNumber(ctx context.Context, project string) (string, error) {
	var answer struct{ Name string }
	r := transport.Request{
		Method: "GetProject", Resource: "projects/" + project, Location: addr.Location{Project: project}, RetryBudget: transport.MaxSilence,
	}
	err := c.resourceManager.Do(ctx, r, func(ctx context.Context) error {
		return c.resourceManager.GetJSON(ctx, "/v3/projects/"+url.PathEscape(project), &answer)
	})
	number := strings.TrimPrefix(answer.Name, "projects/")
	if err == nil && !addr.IsNumber(number) {
		err = fmt.Errorf("the response %q has no project number", answer.Name)
	}
	if err != nil {
		return "", fmt.Errorf("cannot look up the number of project %s, so declare projectNumber, or fix this error: %w", project, err)
	}
	return number, nil
}

// EmulatorHint returns advice to append to an error about a mismatched project number. It returns "" unless the server
// is on loopback, where it is likely to be an emulator.
func (c *Client) EmulatorHint(project, number string) string {
	if !c.conn.Loopback() {
		return ""
	}
	return fmt.Sprintf(` (an emulator takes the number as "runcue emulator --project-number %s=%s")`, project, number)
}
