package importer

import (
	"slices"
	"testing"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/schedule"
	"github.com/runcue/runcue/internal/api/subscription"
)

func TestSubscriptionManager(t *testing.T) {
	for _, c := range []struct {
		id         string
		labels     map[string]string
		isRecorded bool
		want       string
	}{
		{id: "worker-orders"},
		{id: "eventarc-europe-west1-uploads-sub-123", want: "Eventarc"},
		{id: "eventarc-bridge-orders"},
		{id: "gcf-resize-europe-west1-orders", want: "Cloud Functions"},
		{id: "gcf-bridge-orders", isRecorded: true},
		{id: "orders", labels: map[string]string{"goog-eventarc": ""}, want: "Eventarc"},
		{id: "orders", labels: map[string]string{"goog-managed-by": "cloudfunctions"}, isRecorded: true, want: "cloudfunctions"},
		{id: "orders", labels: map[string]string{"goog-managed-by": ""}, want: "another product"},
		{id: "orders", labels: map[string]string{"goog-terraform-provisioned": "true"}},
	} {
		if got := subscriptionManager(c.id, c.labels, c.isRecorded); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestInexpressibleOverrides(t *testing.T) {
	withArgs := schedule.Schedule{Args: []string{"a"}}
	for _, c := range []struct {
		declared schedule.Schedule
		body     string
		want     []string
	}{
		{body: ""},
		{body: "not JSON"},
		{body: `{"overrides": {}}`},
		{body: `{"overrides": {"timeout": "5s", "taskCount": 2}}`, want: []string{"taskCount", "timeout"}},
		{body: `{"overrides": {"containerOverrides": [{"name": "proxy"}]}}`, want: []string{"containerOverrides"}},
		{declared: withArgs, body: `{"overrides": {"containerOverrides": [{"args": ["a"]}]}}`},
		{declared: withArgs, body: `{"overrides": {"container_overrides": [{"args": ["a"]}], "task_count": 2}}`, want: []string{"task_count"}},
	} {
		if got := inexpressibleOverrides(c.declared, []byte(c.body)); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.body, got, c.want)
		}
	}
}

// The services have the same settings, so lifting applies. The subscriptions must stay with their own service.
func TestSubscriptionsAreFoundByEveryHostAndCompileBack(t *testing.T) {
	const legacy = "https://a-abcdefghij-ew.a.run.app"
	service := func(name string, urls ...string) Original {
		id := addr.ID{Kind: kind.Service, Location: addr.Location{Project: acme.Project, Region: acme.Region}, Name: name}
		return Original{ID: id, Live: true, Root: &runpb.Service{Urls: urls, Template: &runpb.RevisionTemplate{
			ServiceAccount: "app@acme-prod.iam.gserviceaccount.com", Containers: []*runpb.Container{{Image: "gcr.io/p/app:1"}},
		}}}
	}
	listed := map[subscription.ID]*pubsubpb.Subscription{}
	for id, endpoint := range map[string]string{
		"a-orders": "https://a-123456789012.europe-west1.run.app",
		"orders":   legacy + "/events",
		"string":   "https://next---A-123456789012.europe-west1.run.app",
		"b-orders": "https://b-123456789012.europe-west1.run.app/?reply=" + legacy,
		"far":      "https://a-123456789012.us-east1.run.app",
		"foreign":  "https://a-999999999999.europe-west1.run.app",
	} {
		listed[subscription.ID{Project: acme.Project, Name: id}] = &pubsubpb.Subscription{
			Topic: "projects/acme-prod/topics/orders", PushConfig: &pubsubpb.PushConfig{PushEndpoint: endpoint},
		}
	}
	f, diags := Import([]Original{service("a", legacy), service("b")}, Omitted{}, acme,
		Related{Subscriptions: Subscriptions{acme.Project: listed}})
	if f == nil {
		t.Fatal(diags)
	}
	compiled, diags := compileFleet(t, f)
	if diags.HasErrors() {
		t.Fatal(diags)
	}
	for key, want := range map[string][]string{"a": {"orders=a-orders", "orders-2=orders", "string=string"}, "b": {"orders=b-orders"}} {
		var got []string
		for _, s := range compiled.Resource(key).Subscriptions {
			got = append(got, s.Name+"="+s.IDFor(compiled.Resource(key).ID).Name)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s has %q, want %q", key, got, want)
		}
	}
	if got := compiled.Resource("b").DependsOn; !slices.Equal(got, []string{"a"}) {
		t.Errorf("b depends on %q, although its subscription has the legacy URL of a", got)
	}
}
