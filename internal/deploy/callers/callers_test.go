package callers_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/iam"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/deploy/callers"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/snapshot"
)

const (
	apiURL, legacyURL = "https://api-123456789012.europe-west1.run.app", "https://api-abcdefghij-ew.a.run.app"
	account           = "web@acme-prod.iam.gserviceaccount.com"
	older, newest     = "web-00001-abc", "web-00002-bcd"
)

var (
	home  = addr.Location{Project: "acme-prod", Region: "europe-west1"}
	webID = addr.ID{Kind: kind.Service, Location: home, Name: "web"}
	api   = &runpb.Service{Name: home.Parent() + "/services/api", Urls: []string{apiURL, legacyURL}}
	shop  = &fleet.Fleet{Resources: []*fleet.Resource{{Key: "web", Address: addr.Address{ID: webID, Number: "123456789012"}}}}
)

func referringTo(url string) []*runpb.Container {
	return []*runpb.Container{{Env: []*runpb.EnvVar{{Name: "API", Values: &runpb.EnvVar_Value{Value: url}}}}}
}

// web returns a ready service whose template refers to the URL.
func web(url string, traffic ...*runpb.TrafficTargetStatus) *runpb.Service {
	return &runpb.Service{
		Template:              &runpb.RevisionTemplate{ServiceAccount: account, Containers: referringTo(url)},
		TerminalCondition:     &runpb.Condition{Type: "Ready", State: runpb.Condition_CONDITION_SUCCEEDED},
		LatestCreatedRevision: newest, LatestReadyRevision: newest, TrafficStatuses: traffic,
	}
}

func snapshotOf(web *runpb.Service) snapshot.Snapshot {
	return snapshot.Of(map[addr.ID]kind.Root{webID: web})
}

func TestWhatCountsAsAReference(t *testing.T) {
	urlDisabled := &runpb.Service{Name: api.GetName(), DefaultUriDisabled: true}
	for _, test := range []struct {
		callee *runpb.Service
		url    string
		want   bool
	}{
		{api, apiURL + "/orders", true},
		{api, legacyURL, true},
		{api, "https://next---api-123456789012.europe-west1.run.app", true},
		{api, "https://my-api-123456789012.europe-west1.run.app", false},
		{api, "https://api-123456789012.us-east1.run.app", false},
		{api, "https://api-999999999999.europe-west1.run.app", false},
		{urlDisabled, apiURL, true},
	} {
		if got := callers.NewIndex(shop, snapshotOf(web(test.url)), nil).Of(test.callee); (len(got) > 0) != test.want {
			t.Errorf("%s: the callers are %v", test.url, got)
		}
	}
}

func TestAnOlderRevisionCountsWhileItHasTrafficOrATag(t *testing.T) {
	olderID := snapshot.RevisionID{Owner: webID, Name: older}
	for name, test := range map[string]struct {
		traffic []*runpb.TrafficTargetStatus
		want    bool
	}{
		"a share": {[]*runpb.TrafficTargetStatus{{Revision: newest, Percent: 99}, {Revision: older, Percent: 1}}, true},
		"a tag":   {[]*runpb.TrafficTargetStatus{{Revision: newest, Percent: 100}, {Revision: older, Tag: "old"}}, true},
		"neither": {[]*runpb.TrafficTargetStatus{{Revision: newest, Percent: 100}}, false},
	} {
		live := snapshotOf(web("", test.traffic...))
		if missing := callers.NewIndex(shop, live, nil).Missing; slices.Equal(missing, []snapshot.RevisionID{olderID}) != test.want {
			t.Errorf("%s: it asks for %v", name, missing)
		}
		live.Revisions[olderID] = &runpb.Revision{ServiceAccount: account, Containers: referringTo(apiURL)}
		why := callers.NewIndex(shop, live, nil).WhyNeeded(iam.AccountMember(account), api, record.Grants{})
		if strings.Contains(why, older) != test.want {
			t.Errorf("%s: got %q", name, why)
		}
	}
}

func TestAPlannedChangeReplacesTheLiveTemplate(t *testing.T) {
	for name, test := range map[string]struct {
		live    string
		planned kind.Root
		want    string
	}{
		"a new reference":     {"", web(apiURL), "[web]"},
		"a removed reference": {apiURL, web(""), "[]"},
		"a deletion":          {apiURL, kind.Service.Absent(), "[]"},
	} {
		index := callers.NewIndex(shop, snapshotOf(web(test.live)), map[addr.ID]callers.Planned{webID: {Spec: test.planned, NewRevision: true}})
		if got := fmt.Sprint(index.Of(api)); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestAGrantStaysIfItsCallerMayBeInAnUnlistedLocation(t *testing.T) {
	away, partner := addr.Location{Project: "acme-prod", Region: "us-east1"}, addr.Location{Project: "partner", Region: addr.AllRegions}
	for name, test := range map[string]struct {
		account            string
		recorded, unlisted []addr.Location
		want               bool
	}{
		"its location is listed":    {"old@acme-prod", []addr.Location{home}, []addr.Location{away}, false},
		"its location is unlisted":  {"old@acme-prod", []addr.Location{home, away}, []addr.Location{away}, true},
		"only its project is known": {"old@partner", nil, []addr.Location{partner}, true},
	} {
		member, live := iam.AccountMember(test.account+".iam.gserviceaccount.com"), snapshotOf(web(apiURL))
		var grants record.Grants
		grants.AddCaller(member, test.recorded)
		live.Unlisted = test.unlisted
		if why := callers.NewIndex(shop, live, nil).WhyNeeded(member, api, grants); (why != "") != test.want {
			t.Errorf("%s: got %q", name, why)
		}
	}
}
