package cli

import (
	"context"
	"fmt"
	"runtime/debug"
	"strings"

	"github.com/spf13/pflag"
)

// version is set by the linker in a release.
var version string

// currentVersion returns the release, else what the Go toolchain recorded, else "devel".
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
	return command{
		name: "version", summary: "Print the version",
		setup: func(*pflag.FlagSet) action {
			return func(_ context.Context, c *console, _ []string) error {
				fmt.Fprintln(c.stdout, "runcue", currentVersion())
				return nil
			}
		},
	}
}
