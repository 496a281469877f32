package grants_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"cloud.google.com/go/iam/apiv1/iampb"
	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/iam"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/deploy/access"
	"github.com/runcue/runcue/internal/deploy/grants"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/emulator"
	"github.com/runcue/runcue/internal/google/cloudrun"
	"github.com/runcue/runcue/internal/google/transport"
	"github.com/runcue/runcue/internal/testing/emulatortest"
)

const (
	ann, bob = "user:ann@example.com", "user:bob@example.com"
	delay    = 2 * time.Minute
)

var id = addr.ID{Kind: kind.Service, Location: addr.Location{Project: "acme-prod", Region: "europe-west1"}, Name: "web"}

// A cloud is an emulator with the service web, whose ingress is internal and whose record lists ann.
type cloud struct {
	*testing.T
	*emulator.Emulator
	editor *grants.Editor
}

func newCloud(t *testing.T) cloud {
	e, listener := emulator.New(emulator.Config{}), emulatortest.NewListener()
	go func() { _ = e.Serve(listener) }() // it returns nil at Close
	t.Cleanup(e.Close)
	client, err := cloudrun.Dial(t.Context(), transport.Options{
		Endpoint: "grpc://127.0.0.1:1", WriteRate: cloudrun.DefaultWriteRate,
		Dialer: func(ctx context.Context, _ string) (net.Conn, error) { return listener.DialContext(ctx) },
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	c := cloud{t, e, grants.NewEditor(client, id, delay)}
	c.put(internal, record.Grants{Declared: []string{ann}})
	return c
}

const internal, all = runpb.IngressTraffic_INGRESS_TRAFFIC_INTERNAL_ONLY, runpb.IngressTraffic_INGRESS_TRAFFIC_ALL

func (c cloud) must(err error) {
	if c.Helper(); err != nil {
		c.Error(err)
	}
}

// put writes the service, as another apply would.
func (c cloud) put(ingress runpb.IngressTraffic, recorded record.Grants) {
	c.must(c.Put(&runpb.Service{
		Name: id.FullName(), Ingress: ingress, Annotations: map[string]string{meaning.RecordAnnotation: record.Record{Grants: recorded}.String()},
		Template: &runpb.RevisionTemplate{Containers: []*runpb.Container{{Image: "app:1"}}},
	}))
	c.FinishRollouts()
}

func (c cloud) setInvokers(members ...string) {
	policy := &iampb.Policy{}
	iam.Add(policy, members)
	c.must(c.PutPolicy(id.FullName(), policy))
}

func (c cloud) live() *runpb.Service { return c.Service(id.FullName()) }

func (c cloud) invokers() string { return strings.Join(iam.Invokers(c.Policy(id.FullName())), " ") }

// beforeEdit calls the function just before each write of the policy.
func (c cloud) beforeEdit(f func()) {
	c.SetHook(func(_ context.Context, call emulator.Call) error {
		if call.Method == "SetIamPolicy" {
			f()
		}
		return nil
	})
}

func (c cloud) wantError(err error, part string) {
	c.Helper()
	if (err == nil) != (part == "") || !strings.Contains(fmt.Sprint(err), part) {
		c.Errorf("got the error %v, want %q", err, part)
	}
}

func TestAGrantIsMadeOnlyWhileItIsRecorded(t *testing.T) {
	drop := func(c cloud) { c.put(internal, record.Grants{}) }
	for name, test := range map[string]struct {
		meanwhile           func(cloud)
		invokers, wantError string
	}{
		"nothing happens":         {func(cloud) {}, ann, ""},
		"someone grants another":  {func(c cloud) { c.setInvokers(bob) }, ann + " " + bob, ""},
		"dropped before the edit": {drop, "", "changed since the plan (its invokers"},
		"dropped during the edit": {func(c cloud) { c.beforeEdit(func() { drop(c) }) }, "", "the grant was undone"},
		"the ingress is widened":  {func(c cloud) { c.put(all, record.Grants{Declared: []string{ann}}) }, "", "changed since the plan (ingress"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c := newCloud(t)
				step := &plan.Step{Spec: plan.Spec{After: c.live()}, Access: access.Plan{Grant: []string{ann}}}
				test.meanwhile(c)
				c.wantError(c.editor.Grant(t.Context(), step, step.Access.Grant), test.wantError)
				if got := c.invokers(); got != test.invokers {
					t.Errorf("the invokers are %q, want %q", got, test.invokers)
				}
			})
		})
	}
}

func TestNamedMembersReplaceAllUsersInOneEdit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, edits := newCloud(t), 0
		c.setInvokers(iam.AllUsers)
		c.beforeEdit(func() { edits++ })
		approved := access.Plan{Grant: []string{ann}, Revoke: []access.Revocation{{Member: iam.AllUsers, When: access.WithGrants}}}
		c.must(c.editor.Grant(t.Context(), &plan.Step{Spec: plan.Spec{After: c.live()}, Access: approved}, approved.Grant))
		if c.invokers() != ann || edits != 1 {
			t.Errorf("the invokers are %q after %d edits", c.invokers(), edits)
		}
		if got := time.Until(c.editor.GrantsEffectiveAt()); got != delay {
			t.Errorf("the grant takes effect in %v, want %v", got, delay)
		}
	})
}

func TestWideningWaitsForARevocationToTakeEffect(t *testing.T) {
	recordedAt := func(offset time.Duration) func(cloud) {
		return func(c cloud) { c.put(internal, record.Grants{RevokedAt: time.Now().Add(offset)}) }
	}
	revoke := func(c cloud) { c.must(c.editor.Revoke(c.Context(), []string{ann})) }
	for name, test := range map[string]struct {
		revoke func(cloud)
		want   time.Duration
	}{
		"by this apply":            {func(c cloud) { c.setInvokers(ann); revoke(c) }, delay},
		"by one that was killed":   {revoke, delay},
		"by an earlier one":        {recordedAt(-30 * time.Second), delay - 30*time.Second},
		"by a clock that is ahead": {recordedAt(time.Hour), delay},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c := newCloud(t)
				test.revoke(c)
				err := c.editor.CheckWidening(t.Context(), access.Plan{}, c.live())
				if early, _ := errors.AsType[grants.TooEarlyError](err); time.Until(early.Until) != test.want {
					t.Errorf("got %v until %v, want a wait of %v", err, early.Until, test.want)
				}
				time.Sleep(test.want)
				c.must(c.editor.CheckWidening(t.Context(), access.Plan{}, c.live()))
			})
		})
	}
}

func TestWideningIsRefusedWhileAnUnwantedMemberHasAccess(t *testing.T) {
	approved := access.Plan{Revoke: []access.Revocation{{Member: ann}}, Forbidden: []string{iam.AllUsers}}
	synctest.Test(t, func(t *testing.T) {
		c := newCloud(t)
		for member, want := range map[string]string{bob: "", ann: grants.ErrGrantedAgain.Error(), iam.AllUsers: "would make it public"} {
			c.setInvokers(member)
			c.wantError(c.editor.CheckWidening(t.Context(), approved, c.live()), want)
		}
	})
}
