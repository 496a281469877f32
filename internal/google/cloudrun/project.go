package cloudrun

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"google.golang.org/api/googleapi"

	"github.com/runcue/runcue/internal/api/addr"
)

// ProjectNumber asks Resource Manager for a project's number. An endpoint on
// loopback stands in for Resource Manager too.
func (c *Client) ProjectNumber(ctx context.Context, project string) (string, error) {
	base := "https://cloudresourcemanager.googleapis.com"
	if c.endpoint.loopback {
		base = c.endpoint.url()
	}
	var answer struct{ Name string }
	r := request{method: "GetProject", resource: "projects/" + project, Location: addr.Location{Project: project}, patience: deadAfter}
	err := c.call(ctx, r, func(ctx context.Context) error {
		get, err := http.NewRequestWithContext(ctx, http.MethodGet, base+"/v3/projects/"+url.PathEscape(project), nil)
		if err != nil {
			return err
		}
		response, err := c.web.Do(get)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if err := googleapi.CheckResponse(response); err != nil {
			return err
		}
		return json.NewDecoder(response.Body).Decode(&answer)
	})
	number := strings.TrimPrefix(answer.Name, "projects/")
	if err == nil && !addr.IsNumber(number) {
		err = fmt.Errorf("the answer %q holds no number", answer.Name)
	}
	if err != nil {
		return "", fmt.Errorf("cannot look up the number of project %s, so declare projectNumber, or mend this: %w", project, err)
	}
	return number, nil
}
