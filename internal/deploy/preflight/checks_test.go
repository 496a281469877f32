package preflight

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/runcue/runcue/internal/emulator"
	"github.com/runcue/runcue/internal/google/lookup"
	"github.com/runcue/runcue/internal/google/registry"
	"github.com/runcue/runcue/internal/testing/emulatortest"
)

var (
	anImage    = Subject{Image, "gcr.io/p/web:1"}
	aSecret    = Subject{SecretVersion, "projects/p/secrets/s/versions/latest"}
	anAccount  = Subject{Account, "a@p.iam.gserviceaccount.com"}
	anActAs    = Subject{ActAs, anAccount.Name}
	aDatabase  = Subject{Database, "p:us-east1:db"}
	aConnector = Subject{Connector, "projects/p/locations/us-east1/connectors/c"}
	oneOfEach  = []Subject{anImage, aSecret, anAccount, anActAs, aDatabase, aConnector}
)

func clientsOf(t *testing.T, serve func(net.Listener) error) Clients {
	conn := emulatortest.Connect(t, serve)
	c := Clients{Registry: registry.New(conn), Lookup: lookup.New(conn)}
	t.Cleanup(c.Lookup.Close)
	return c
}

// emulate runs a test on a simulated clock, with clients of an emulator.
func emulate(t *testing.T, test func(*testing.T, *emulator.Emulator, Clients)) {
	synctest.Test(t, func(t *testing.T) {
		e := emulator.New(emulator.Config{})
		defer e.Close()
		test(t, e, clientsOf(t, e.Serve))
	})
}

func wantResult(t *testing.T, about any, got Result, outcome Outcome, detail string) {
	t.Helper()
	if got.Outcome != outcome || !strings.Contains(got.Detail, detail) {
		t.Errorf("%v: got %v, want outcome %v with %q", about, got, outcome, detail)
	}
}

func TestProblems(t *testing.T) {
	for _, test := range []struct {
		subject Subject
		problem emulator.Problem
		want    Outcome
		detail  string
	}{
		{anImage, emulator.MissingImage, Failed, "does not exist"},
		{anImage, emulator.RegistryOutage, NotChecked, "the lookup failed"},
		{anImage, emulator.DeniedPermission, NotChecked, "no access"},
		{aSecret, emulator.MissingSecret, Failed, "does not exist"},
		{aSecret, emulator.DisabledSecret, Failed, "is disabled"},
		{aSecret, emulator.UnreadableSecret, Passed, ""},
		{aSecret, emulator.ServicePerimeter, NotChecked, "the lookup failed"},
		{anAccount, emulator.MissingAccount, Failed, "does not exist"},
		{anAccount, emulator.DisabledAccount, Failed, "is disabled"},
		{Subject{Account, "1-compute@developer.gserviceaccount.com"}, emulator.MissingAccount, Failed, "does not exist"},
		{Subject{Account, "p@appspot.gserviceaccount.com"}, emulator.MissingAccount, Failed, "does not exist"},
		{Subject{Account, "a@p.example.com.iam.gserviceaccount.com"}, emulator.MissingAccount, NotChecked, "needs"},
		{anActAs, emulator.DeniedPermission, Failed, "may not act as"},
		{anActAs, emulator.DeniedConsumer, NotChecked, "the lookup failed"},
		{aDatabase, emulator.MissingDatabase, Failed, "does not exist"},
		{aDatabase, emulator.SuspendedDatabase, Failed, "SUSPENDED"},
		{aDatabase, emulator.MisplacedDatabase, Failed, "write p:africa-south1:db"},
		{Subject{Database, "example.com:p:africa-south1:db"}, emulator.MisplacedDatabase, Passed, ""},
		{aDatabase, emulator.DisabledAPI, NotChecked, "sqladmin.googleapis.com is disabled"},
		{aConnector, emulator.MissingConnector, Failed, "does not exist"},
		{aConnector, emulator.BrokenConnector, Failed, "ERROR"},
	} {
		emulate(t, func(t *testing.T, e *emulator.Emulator, c Clients) {
			wantResult(t, test.subject, c.Check(t.Context(), test.subject), Passed, "")
			e.Break(test.problem, "")
			wantResult(t, test, c.Check(t.Context(), test.subject), test.want, test.detail)
		})
	}
}

func TestStates(t *testing.T) {
	for _, test := range []struct {
		judge func(string, lookup.State) Result
		state lookup.State
		want  Outcome
	}{
		{secretResult, "DESTROYED", Failed},
		{secretResult, "", NotChecked},
		{databaseResult, "PENDING_DELETE", Failed},
		{databaseResult, "FAILED", Failed},
		{databaseResult, "MAINTENANCE", NotChecked},
		{databaseResult, "PENDING_CREATE", NotChecked},
		{connectorResult, "DELETING", Failed},
		{connectorResult, "UPDATING", NotChecked},
		{connectorResult, "A_NEWER_STATE", NotChecked},
	} {
		wantResult(t, test.state, test.judge("name", test.state), test.want, "")
	}
}

// A proxy that does not know an API may answer every request with any of these.
func TestAnAnswerThatIsNotTheAPIsNeverFails(t *testing.T) {
	for _, code := range []int{200, 302, 400, 401, 403, 404, 429, 500, 503} {
		synctest.Test(t, func(t *testing.T) {
			server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				w.WriteHeader(code)
				_, _ = io.WriteString(w, "<html>")
			})}
			defer server.Close()
			for s, result := range checkAll(t.Context(), oneOfEach, clientsOf(t, server.Serve).Check) {
				wantResult(t, fmt.Sprint(code, s), result, NotChecked, "")
			}
		})
	}
}

func TestSilenceIsNotChecked(t *testing.T) {
	emulate(t, func(t *testing.T, e *emulator.Emulator, c Clients) {
		e.SetHook(func(ctx context.Context, _ emulator.Call) error {
			<-ctx.Done()
			return ctx.Err()
		})
		for s, result := range checkAll(t.Context(), oneOfEach, c.Check) {
			wantResult(t, s, result, NotChecked, noAnswer)
		}
	})
}

func TestTheRestIsSkippedWhenTheQuotaIsUsedUp(t *testing.T) {
	var secrets []Subject
	for i := range 650 {
		secrets = append(secrets, Subject{SecretVersion, fmt.Sprintf("projects/p/secrets/s%d/versions/1", i)})
	}
	emulate(t, func(t *testing.T, e *emulator.Emulator, c Clients) {
		got := summarize(checkAll(t.Context(), secrets, c.Check))
		if want := "50 secret versions (the quota is used up)"; got != want || len(e.Calls()) != 600 {
			t.Errorf("got %q after %d calls, want %q after 600", got, len(e.Calls()), want)
		}
	})
}

func TestNothingIsSentAfterA429(t *testing.T) {
	for _, s := range oneOfEach {
		emulate(t, func(t *testing.T, e *emulator.Emulator, c Clients) {
			e.SetHook(func(context.Context, emulator.Call) error { return emulator.FaultQuota })
			for range 2 {
				wantResult(t, s, c.Check(t.Context(), s), NotChecked, outOfQuota)
			}
			if calls := len(e.Calls()); calls != 1 {
				t.Errorf("%v: %d calls, want 1", s, calls)
			}
		})
	}
}
