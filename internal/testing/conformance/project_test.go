package conformance

import (
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	_ "github.com/runcue/runcue/internal/cli" // so that "go test" does not reuse a result after the binary has changed
	"github.com/runcue/runcue/internal/google/transport"
)

var (
	projectFlag = flag.String("project", "", "the ID of a scratch project, in which TestProject creates and removes resources")
	regionFlag  = flag.String("region", "", "the region for them, which must have Cloud Scheduler")
	saveFlag    = flag.String("save", "", "the absolute path of a new folder for the report and the traffic")
	binaryFlag  = flag.String("binary", "", "the absolute path of a runcue to use, in place of one built from this checkout")
	dryRunFlag  = flag.Bool("dry-run", false, "only say what TestProject would create")
)

// leastTimeout is the minimum -timeout for a run. It allows for a slow server and for the clean-up.
const leastTimeout = 20 * time.Minute

// TestProject is the conformance run.
func TestProject(t *testing.T) {
	if *projectFlag == "" && *regionFlag == "" {
		t.Skip("it needs -project and -region; see docs/contributing/conformance.md")
	}
	deadline, _ := t.Deadline()
	if err := checkFlags(deadline); err != nil {
		t.Fatal(err)
	}
	r := &conformanceRun{
		site: site{project: *projectFlag, region: *regionFlag, prefix: "runcue-" + strings.ToLower(rand.Text()[:6])},
		options: transport.Options{
			Endpoint: os.Getenv("RUNCUE_ENDPOINT"), AccessToken: os.Getenv("GOOGLE_OAUTH_ACCESS_TOKEN"), UserAgent: "runcue-conformance",
		},
		questions: questions,
		checks:    checks,
		deadline:  deadline,
		log:       log.New(t.Output(), "", 0),
	}
	r.announce()
	if *dryRunFlag {
		t.Skip("this was a dry run")
	}
	r.binary = *binaryFlag
	if r.binary == "" {
		r.binary = buildRuncue(t)
	}

	// Every signal is caught until the test ends, so a second Ctrl-C or a closed terminal does not cut the clean-up short.
	ctx, stop := signal.NotifyContext(t.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	defer stop()
	result, err := r.conduct(ctx)
	if err != nil {
		t.Fatalf("nothing was created: %v", err)
	}
	r.log.Print("\n", result)
	if *saveFlag != "" {
		if err := r.recorder.save(*saveFlag, result.String(), r.site); err != nil {
			t.Errorf("cannot save the traffic: %v", err)
		}
	}
	if problems := result.problems(); len(problems) > 0 {
		t.Errorf("these results need attention: %s", strings.Join(problems, ", "))
	}
}

var (
	projectForm = regexp.MustCompile(`^[a-z][a-z0-9-]{4,28}[a-z0-9]$`)
	regionForm  = regexp.MustCompile(`^[a-z]+-[a-z]+\d+$`)
)

func checkFlags(deadline time.Time) error {
	switch {
	case !projectForm.MatchString(*projectFlag):
		return errors.New("-project needs the ID of a scratch project, such as acme-scratch")
	case !regionForm.MatchString(*regionFlag):
		return errors.New("-region needs a region, such as us-central1")
	case !testing.Verbose():
		return errors.New(`add -v, without which "go test" does not show what is about to be created`)
	case !*dryRunFlag && !deadline.IsZero() && time.Until(deadline) < leastTimeout-time.Minute:
		return fmt.Errorf("add -timeout 30m; a run needs at least %v to be sure of its clean-up", leastTimeout)
	case *binaryFlag != "" && !filepath.IsAbs(*binaryFlag):
		return errors.New(`-binary needs an absolute path, since "go test" runs in the package's folder`)
	case *saveFlag == "":
		return nil
	case !filepath.IsAbs(*saveFlag):
		return errors.New(`-save needs an absolute path, since "go test" runs in the package's folder`)
	}
	if _, err := os.Stat(*saveFlag); !errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("-save needs a folder that does not exist yet, unlike %s", *saveFlag)
	}
	return nil
}

// buildRuncue builds the binary, and returns its path.
func buildRuncue(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	out, err := exec.CommandContext(t.Context(), "go", "build", "-o", dir, "github.com/runcue/runcue/cmd/runcue").CombinedOutput()
	if err != nil {
		t.Fatalf("cannot build runcue: %v\n%s", err, out)
	}
	return filepath.Join(dir, "runcue")
}
