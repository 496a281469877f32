package cli

import (
	"context"
	"fmt"
	"runtime/debug"
	"strings"
)

// version is set by the linker in a release.
var version string

// currentVersion returns the version set by the linker. It falls back to the module version in the build info, and then to "devel".
func currentVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version
	}
	return "devel"
}

func versionCommand() command {
	return command{name: "version", summary: "Print the version", run: runVersion}
}

func runVersion(_ context.Context, c *console, _ []string) error {
	fmt.Fprintln(c.stdout, "runcue", currentVersion())
	return nil
}
