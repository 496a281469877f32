package check_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"path"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"cloud.google.com/go/iam/apiv1/iampb"
	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/emulator"
	"github.com/runcue/runcue/internal/google/check"
	"github.com/runcue/runcue/internal/testing/emulatortest"
)

const (
	web           = "projects/acme/locations/us-east1/services/web"
	ownURL        = "https://web-123456789012.us-east1.run.app"
	tagURL        = "https://canary---web-123456789012.us-east1.run.app"
	first, second = "web-00001-abc", "web-00002-bcd"
)

// A trial is a service whose first revision has all the traffic, and the tag.
type trial struct {
	*testing.T
	*emulator.Emulator
	client *check.Client
}

func start(t *testing.T, config emulator.Config) trial {
	e := emulator.New(config)
	t.Cleanup(e.Close)
	tr := trial{t, e, check.New(emulatortest.Connect(t, e.Serve))}
	tr.put(service("web:1", first))
	return tr
}

// service returns a service whose tag points to the revision tagged, or to the latest revision if tagged is empty.
func service(image, tagged string) *runpb.Service {
	const byName = runpb.TrafficTargetAllocationType_TRAFFIC_TARGET_ALLOCATION_TYPE_REVISION
	tag := &runpb.TrafficTarget{Type: byName, Revision: tagged, Tag: "canary"}
	if tagged == "" {
		tag.Type = runpb.TrafficTargetAllocationType_TRAFFIC_TARGET_ALLOCATION_TYPE_LATEST
	}
	return &runpb.Service{
		Name: web, Template: &runpb.RevisionTemplate{Containers: []*runpb.Container{{Image: image}}},
		Traffic: []*runpb.TrafficTarget{{Type: byName, Revision: first, Percent: 100}, tag},
	}
}

func (t trial) put(s *runpb.Service) {
	if err := t.Put(s); err != nil {
		t.Fatal(err)
	}
}

// want requests a URL, and compares the status and the revision that answered.
func (t trial) want(url, token string, status int, revision string) {
	t.Helper()
	t.ResetCalls()
	got, err := t.client.Get(t.Context(), url+"/ready?deep=1", token)
	calls := t.Calls()
	if err != nil || len(calls) != 1 {
		t.Fatalf("%s: %v after %d calls", url, err, len(calls))
	}
	call := calls[0]
	if got != status || call.Revision != revision {
		t.Errorf("%s: got %d from %q, want %d from %q", url, got, call.Revision, status, revision)
	}
	if call.Method != "Check" || call.Resource != web || call.Path != "/ready?deep=1" || call.Token != token || call.Authorization != "" {
		t.Errorf("%s arrived as %+v", url, call)
	}
}

func TestHostDecidesWhoAnswers(t *testing.T) {
	tr := start(t, emulator.Config{})
	tr.put(service("web:unhealthy", ""))
	tr.want(ownURL, "", 200, first)
	tr.want(tr.Service(web).GetUri(), "", 200, first)
	tr.want(tagURL, "", 500, second)
	tr.want(tr.Service(web).GetTrafficStatuses()[1].GetUri(), "", 500, second)
	tr.want(strings.Replace(tagURL, "canary", "other", 1), "", 404, "")
	tr.Break(emulator.UnhealthyImage, "web:1")
	tr.want(ownURL, "", 500, first)

	internal := service("web:unhealthy", "")
	internal.Ingress = runpb.IngressTraffic_INGRESS_TRAFFIC_INTERNAL_ONLY
	tr.put(internal)
	tr.want(tagURL, "", 404, "")
}

func TestTagStaysOnOldCodeIfTheNewFails(t *testing.T) {
	tr := start(t, emulator.Config{})
	tr.put(service("web:crash", ""))
	tr.want(tagURL, "", 200, first)
}

func TestIdleTagStays(t *testing.T) {
	tr := start(t, emulator.Config{Switches: emulator.IdleTagStays})
	for _, c := range []struct{ tagged, want string }{{"", first}, {second, second}} {
		tr.put(service("web:2", c.tagged))
		tr.want(tagURL, "", 200, c.want)
		live := tr.Service(web)
		tagged := live.GetTrafficStatuses()[1].GetRevision()
		if ready := path.Base(live.GetLatestReadyRevision()); ready != c.want || tagged != c.want {
			t.Errorf("the latest ready is %s and the tag is on %s, want %s", ready, tagged, c.want)
		}
	}
}

func TestLateTagURL(t *testing.T) {
	tr := start(t, emulator.Config{Switches: emulator.LateTagURL})
	tr.want(tagURL, "", 404, "")
	tr.want(tagURL, "", 200, first)
	tr.put(service("web:2", ""))
	tr.want(tagURL, "", 404, "")
	tr.put(service("web:2", second)) // The tag does not move.
	tr.want(tagURL, "", 200, second)
}

func TestPrivateServiceNeedsATokenForItsOwnURL(t *testing.T) {
	tokenFor := func(audience string) string {
		return "e30." + base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, `{"aud": %q}`, audience)) + ".c2ln"
	}
	tr := start(t, emulator.Config{RequireIDTokens: true})
	tr.want(tagURL, "", 403, "")
	tr.want(tagURL, tokenFor(tagURL), 401, "")
	tr.want(tagURL, tokenFor(ownURL), 200, first)
	public := &iampb.Policy{Bindings: []*iampb.Binding{{Role: "roles/run.invoker", Members: []string{"allUsers"}}}}
	if err := tr.PutPolicy(web, public); err != nil {
		t.Fatal(err)
	}
	tr.want(tagURL, "", 200, first)
}

func TestTokenGoesNowhereElse(t *testing.T) {
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if "https://"+r.Host != tagURL || r.Header.Get("X-Serverless-Authorization") != "Bearer made-up" {
			t.Errorf("%s was asked with %v", r.Host, r.Header)
		}
		http.Redirect(w, r, ownURL, http.StatusFound)
	})}
	defer server.Close()
	client := check.New(emulatortest.Connect(t, server.Serve))
	if got, err := client.Get(t.Context(), tagURL, "made-up"); got != http.StatusFound {
		t.Errorf("a redirect gave %d, %v", got, err)
	}
	if _, err := client.Get(t.Context(), strings.Replace(tagURL, "https", "http", 1), "made-up"); err == nil {
		t.Error("a plain-text URL was requested")
	}
	if token, err := client.Token(t.Context(), ownURL); token != "" || err != nil {
		t.Errorf("a plain-text endpoint got the token %q, %v", token, err)
	}
}

func TestUnresponsiveServiceTimesOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, err := start(t, emulator.Config{Latency: time.Hour}).client.Get(t.Context(), tagURL, "")
		if want := "no answer from " + strings.TrimPrefix(tagURL, "https://") + " in 30s"; fmt.Sprint(err) != want {
			t.Errorf("got %v, want %s", err, want)
		}
	})
}
