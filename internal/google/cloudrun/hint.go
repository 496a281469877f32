package cloudrun

import "fmt"

// EmulatorHint gives the other fix for a project number that the server
// contradicts, if the server is on loopback, and else "".
func (c *Client) EmulatorHint(project, number string) string {
	if !c.endpoint.loopback {
		return ""
	}
	return fmt.Sprintf(` (an emulator takes the number as "runcue emulator --project-number %s=%s")`, project, number)
}
