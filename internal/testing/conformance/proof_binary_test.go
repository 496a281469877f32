//go:build exhaustive

package conformance

import (
	"context"
	"encoding/pem"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/runcue/runcue/internal/emulator"
	"github.com/runcue/runcue/internal/google/transport"
)

const madeUpToken = "made-up-token"

// TestWithTheBinary runs the tests that start other processes and therefore need the real clock. They share one build.
func TestWithTheBinary(t *testing.T) {
	binary := buildRuncue(t)
	for name, prove := range map[string]func(*testing.T, string){
		"a whole run":                 proveAWholeRun,
		"Ctrl-C":                      proveCtrlC,
		"the fleet with all switches": proveTheFleetWithAllSwitches,
		"a fleet that fails":          proveAFleetThatFails,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			prove(t, binary)
		})
	}
}

func newCloud(t *testing.T, config emulator.Config) *emulator.Emulator {
	config.ProjectNumbers = map[string]string{scratchProject: scratchNumber}
	config.Rollout = 100 * time.Millisecond
	cloud := emulator.New(config)
	cloud.Break(emulator.MissingTopic, "") // A real project has only the topics that someone has created.
	t.Cleanup(cloud.Close)
	return cloud
}

// projectCommand returns a command that runs TestProject as a user would, with TLS and a token. The command inherits
// no environment variables, and its environment points only to the emulator.
func projectCommand(t *testing.T, cloud *emulator.Emulator, args ...string) *exec.Cmd {
	if runtime.GOOS != "linux" {
		t.Skip("SSL_CERT_FILE is the way to trust the test's certificate")
	}
	server := httptest.NewUnstartedServer(cloud)
	server.EnableHTTP2 = true
	server.StartTLS()
	t.Cleanup(server.Close)
	home := t.TempDir()
	certificate := filepath.Join(home, "ca.pem")
	encoded := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	if err := os.WriteFile(certificate, encoded, 0o600); err != nil {
		t.Fatal(err)
	}
	address := server.Listener.Addr().String()
	cmd := exec.CommandContext(t.Context(), os.Args[0], append([]string{"-test.run=^TestProject$"}, args...)...)
	cmd.Env = []string{
		"RUNCUE_ENDPOINT=" + address, "GCE_METADATA_HOST=" + address, "GOOGLE_OAUTH_ACCESS_TOKEN=" + madeUpToken,
		"SSL_CERT_FILE=" + certificate, "HOME=" + home,
	}
	return cmd
}

// atScratch returns the flags that every run needs, followed by others.
func atScratch(others ...string) []string {
	return append([]string{"-test.v", "-project", scratchProject, "-region", scratchSite.region}, others...)
}

func TestNothingIsSentWithoutTheRightFlags(t *testing.T) {
	for name, c := range map[string]struct {
		args  []string
		fails bool
		want  string
	}{
		"none":            {[]string{"-test.v"}, false, "--- SKIP"},
		"a dry run":       {atScratch("-dry-run"), false, "-iam-needs-rest\n"},
		"no region":       {[]string{"-test.v", "-project", scratchProject}, true, "-region needs"},
		"no project":      {[]string{"-test.v", "-region", scratchSite.region}, true, "-project needs"},
		"no -v":           {atScratch("-test.v=false"), true, "add -v"},
		"a short timeout": {atScratch("-test.timeout=10m"), true, "add -timeout 30m"},
		"a relative save": {atScratch("-save", "traffic"), true, "-save needs an absolute path"},
		"a used folder":   {atScratch("-save", t.TempDir()), true, "does not exist yet"},
		"a bare binary":   {atScratch("-binary", "runcue"), true, "-binary needs an absolute path"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cloud := newCloud(t, emulator.Config{})
			out, err := projectCommand(t, cloud, c.args...).CombinedOutput()
			if (err != nil) != c.fails || len(cloud.Calls()) > 0 {
				t.Errorf("it ended with %v, after %d calls", err, len(cloud.Calls()))
			}
			wantText(t, string(out), c.want)
		})
	}
}

func proveAWholeRun(t *testing.T, binary string) {
	cloud := newCloud(t, emulator.Config{Switches: emulator.FillRetryConfig, RequireIDTokens: true})
	bystander := "projects/" + scratchProject + "/locations/" + scratchSite.region + "/services/bystander"
	putBystander(t, cloud, bystander)
	saved := filepath.Join(t.TempDir(), "traffic")
	out, err := projectCommand(t, cloud, atScratch("-binary", binary, "-save", saved)...).CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	announcement, rest, _ := strings.Cut(string(out), "Ctrl-C stops the run")
	wantText(t, rest, "fleet, destroy: passed", "with no check", "--switch fill-retry-config\n",
		"Everything that the run created has been removed.")
	for name := range strings.SplitSeq(emulator.AllSwitches.String(), ",") {
		if !regexp.MustCompile(`(?m)^ *` + name + ` +(off|on|not observed) `).MatchString(rest) {
			t.Errorf("the table lacks %s", name)
		}
	}
	for _, q := range checks {
		if !regexp.MustCompile(`(?m)^ *` + q.name + ` +passed `).MatchString(rest) {
			t.Errorf("the table does not show that %s passed", q)
		}
	}
	if strings.Contains(string(out), madeUpToken) {
		t.Error("the token was printed")
	}
	wantPromisesKept(t, cloud.Calls(), announcement)
	wantOnly(t, cloud, bystander)
	wantScrubbed(t, saved, scratchProject, scratchNumber, madeUpToken, "bystander")
	wantRecordingTestsToPass(t, saved)
}

// proveCtrlC interrupts twice: while runcue creates the fleet's service, and during the clean-up.
func proveCtrlC(t *testing.T, binary string) {
	cloud := newCloud(t, emulator.Config{})
	cmd := projectCommand(t, cloud, atScratch("-binary", binary)...)
	started := make(chan struct{})
	cloud.SetHook(func(_ context.Context, call emulator.Call) error {
		createsFleet := call.Method == "CreateService" && strings.HasSuffix(call.Resource, "-api")
		removesFleet := call.Method == "DeleteJob" && strings.HasSuffix(call.Resource, "-migrate")
		if createsFleet || removesFleet {
			<-started
			return cmd.Process.Signal(os.Interrupt)
		}
		return nil
	})
	var out strings.Builder
	cmd.Stdout, cmd.Stderr = &out, &out
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	close(started)
	if err := cmd.Wait(); err == nil {
		t.Error("a run that was cut short passed")
	}
	wantText(t, out.String(), "fleet, create: failed", "The run stopped early: interrupt", "Everything that the run created has been removed.")
	wantOnly(t, cloud)
}

// releaseOn performs a run that releases the fleet and asks no questions.
func releaseOn(t *testing.T, cloud *emulator.Emulator, binary string) *report {
	t.Helper()
	address, err := cloud.Start()
	if err != nil {
		t.Fatal(err)
	}
	r := &conformanceRun{
		site: scratchSite, options: transport.Options{Endpoint: "grpc://" + address}, binary: binary, log: log.New(t.Output(), "", 0),
	}
	result, err := r.conduct(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func proveTheFleetWithAllSwitches(t *testing.T, binary string) {
	cloud := newCloud(t, emulator.Config{Switches: emulator.AllSwitches})
	result := releaseOn(t, cloud, binary)
	if len(result.problems()) > 0 {
		t.Errorf("the run has problems:\n%s", result)
	}
	wantText(t, result.String(), "checked, held at 50% and promoted", "the service, the job and the schedule are gone")
	wantOnly(t, cloud)
}

func proveAFleetThatFails(t *testing.T, binary string) {
	cloud := newCloud(t, emulator.Config{})
	cloud.Break(emulator.UnhealthyImage, helloImage)
	result := releaseOn(t, cloud, binary)
	var outcomes []string
	for _, s := range result.stages {
		outcomes = append(outcomes, s.outcome())
	}
	want := []string{"passed", "passed", "passed", "passed", "failed", "skipped", "skipped", "skipped"} // The canary fails its check.
	if !slices.Equal(outcomes, want) || !slices.Equal(result.problems(), []string{"the fleet"}) {
		t.Errorf("the stages are %v, and the problems %v:\n%s", outcomes, result.problems(), result)
	}
	wantOnly(t, cloud)
}
