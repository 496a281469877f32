package release_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/canary"
	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/deploy/merge"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/release"
	"github.com/runcue/runcue/internal/deploy/rollout"
	"github.com/runcue/runcue/internal/deploy/snapshot"
)

const stable, newest = "web-00001-abc", "web-00002-bcd"

var id = addr.ID{Kind: kind.Service, Location: addr.Location{Project: "acme-prod", Region: "europe-west1"}, Name: "web"}

// spec reads a template such as "app:1,a": an image, and the value of the env var MODE.
func spec(text string) *runpb.Service {
	image, mode, _ := strings.Cut(text, ",")
	env := []*runpb.EnvVar{{Name: "MODE", Values: &runpb.EnvVar_Value{Value: mode}}}
	return &runpb.Service{Template: &runpb.RevisionTemplate{Containers: []*runpb.Container{{Name: "app", Image: image, Env: env}}}}
}

// A service has two revisions. The stable one has the template "app:1,a", and all the traffic by name.
type service struct {
	config  fleet.Resource
	options release.Options
	live    *runpb.Service
	state   rollout.State
}

// withCandidate returns a service that declares a canary, and whose newest revision has the template.
func withCandidate(template string) *service {
	s := &service{config: fleet.Resource{Key: "web", Address: addr.Address{ID: id}}, live: spec(template)}
	s.config.Canary = new(canary.Default())
	s.config.Canary.Steps = []int32{10, 50}
	s.live.LatestCreatedRevision, s.live.LatestReadyRevision = newest, newest
	s.live.TerminalCondition = &runpb.Condition{Type: "Ready", State: runpb.Condition_CONDITION_SUCCEEDED}
	s.state = rollout.State{Stable: stable, Candidate: &rollout.Candidate{}, History: []rollout.Entry{
		{Revision: newest, Images: rollout.ImagesOf(s.live.GetTemplate()), Outcome: rollout.Unpromoted},
		{Revision: stable, Images: rollout.ImagesOf(spec("app:1,a").GetTemplate()), Outcome: rollout.Served},
	}}
	s.route(traffic.AllTo(stable))
	return s
}

func (s *service) route(split traffic.Split) {
	s.state.Split, s.live.Traffic, s.live.TrafficStatuses = split, nil, nil
	for revision, percent := range split {
		const byName = runpb.TrafficTargetAllocationType_TRAFFIC_TARGET_ALLOCATION_TYPE_REVISION
		s.live.Traffic = append(s.live.Traffic, &runpb.TrafficTarget{Type: byName, Revision: revision, Percent: percent})
		s.live.TrafficStatuses = append(s.live.TrafficStatuses, &runpb.TrafficTargetStatus{Type: byName, Revision: revision, Percent: percent})
	}
}

// reject takes the newest revision back, by a failed canary or by a rollback.
func (s *service) reject(t *testing.T, cause rollout.Cause) *service {
	var e rollout.Event = rollout.Rollback{To: traffic.AllTo(stable)}
	if cause == rollout.ByCanary {
		e = rollout.Fail{Template: new(rollout.TemplateOf(s.live, meaning.Scope{})), Reason: "errors"}
	}
	var err error
	if s.state, _, err = rollout.Next(s.state, rollout.LiveOf(s.live), e); err != nil {
		t.Fatal(err)
	}
	return s
}

// deploy takes a configured template through the review, as the planner does.
func (s *service) deploy(t *testing.T, template string) (merge.Result, release.Result) {
	s.config.Written = spec(template)
	read := &snapshot.Reader{Snapshot: snapshot.Of(nil)}
	for name, of := range map[string]*runpb.Service{stable: spec("app:1,a"), newest: s.live} {
		read.Snapshot.Revisions[snapshot.RevisionID{Owner: id, Name: name}] = &runpb.Revision{
			Name: name, Containers: of.GetTemplate().GetContainers(),
		}
	}
	v := release.NewReview(snapshot.Pair(&s.config, s.live, record.Record{Rollout: s.state}), read, s.options)
	wanted, err := merge.Update(v.Resource, merge.Options{Stable: v.Stable()})
	if err != nil {
		t.Fatal(err)
	}
	differs := meaning.Touches(meaning.Without(meaning.Diff(v.Spec, wanted.Spec, v.Scope), wanted.Tolerated...), meaning.TemplatePath)
	d := v.Decide(wanted, differs, differs)
	r, err := v.Route(wanted, d, d.Blocked == "" && (differs || d.NeedsRevision), rollout.Release{ID: "next"})
	if err != nil {
		t.Fatal(err)
	}
	return wanted, r
}

func TestWhatIsBlocked(t *testing.T) {
	const byCanary, byRollback = rollout.ByCanary, rollout.ByRollback
	var none release.Options
	for name, test := range map[string]struct {
		cause           rollout.Cause
		bad, configured string
		options         release.Options
		want            string // a part of the reason, or "" if it is not blocked
	}{
		"a rolled-back image":    {byRollback, "app:2,a", "app:2,b", none, "Deploy a fix, revert to app:1, or pass --allow-rejected web."},
		"a fix of that":          {byRollback, "app:2,b", "app:3,b", none, ""},
		"a revert":               {byRollback, "app:2,b", "app:1,a", none, ""},
		"a rolled-back setting":  {byRollback, "app:1,b", "app:2,b", none, "env.MODE was rolled back"},
		"--allow-rejected":       {byRollback, "app:2,a", "app:2,a", release.Options{AllowRejected: true}, ""},
		"a failed canary":        {byCanary, "app:2,a", "app:2,a", none, "this template failed its canary (errors)"},
		"a changed template":     {byCanary, "app:2,a", "app:2,b", none, ""},
		"that without a canary":  {byCanary, "app:2,a", "app:2,b", release.Options{SkipCanary: true}, "image app:2 failed its canary"},
		"that without traffic":   {byCanary, "app:2,a", "app:2,b", release.Options{SkipCanary: true, NoTraffic: true}, ""},
		"that on request":        {byCanary, "app:2,a", "app:2,b", release.Options{SkipCanary: true, AllowRejected: true}, ""},
		"a fix without a canary": {byCanary, "app:2,a", "app:3,a", release.Options{SkipCanary: true}, ""},
		"an image that served":   {byCanary, "app:1,b", "app:1,c", release.Options{SkipCanary: true}, ""},
	} {
		s := withCandidate(test.bad).reject(t, test.cause)
		s.options = test.options
		_, r := s.deploy(t, test.configured)
		if blocked := r.Action == rollout.Blocked; blocked != (test.want != "") || !strings.Contains(r.Reason, test.want) {
			t.Errorf("%s: blocked is %t with the reason %q, want %q", name, blocked, r.Reason, test.want)
		}
	}
}

func TestRemovingTheCanaryDoesNotUnblockItsImage(t *testing.T) {
	s := withCandidate("app:2,a").reject(t, rollout.ByCanary)
	s.config.Canary = nil
	if _, r := s.deploy(t, "app:2,b"); r.Action != rollout.Blocked {
		t.Errorf("got %+v, want it blocked", r.Plan)
	}
}

func TestAnUnmanagedImageIsNotInheritedFromARevisionThatWentBack(t *testing.T) {
	withdrawn := withCandidate("app:2,a")
	withdrawn.state.Candidate.Pause = rollout.Withdrawn
	for name, test := range map[string]struct {
		*service
		want string
	}{
		"running":     {withCandidate("app:2,a"), "app:2"},
		"failed":      {withCandidate("app:2,a").reject(t, rollout.ByCanary), "app:1"},
		"rolled back": {withCandidate("app:2,a").reject(t, rollout.ByRollback), "app:1"},
		"withdrawn":   {withdrawn, "app:1"},
	} {
		test.config.Unmanaged = fieldpath.Set{fieldpath.Of("template.containers.app.image")}
		wanted, r := test.deploy(t, "app:0,b")
		if got := wanted.Images(&test.config)[0].Reference; got != test.want || !r.Promotes() {
			t.Errorf("%s: it deploys %s with %+v, want %s to be promoted", name, got, r.Plan, test.want)
		}
	}
}

func TestTheStepsThatRemain(t *testing.T) {
	promote := release.Options{Promotion: &release.Promotion{}}
	for _, test := range []struct {
		percent    int32
		pause      rollout.PauseReason
		configured string
		options    release.Options
		want       []int32
	}{
		{10, "", "app:2,a", release.Options{}, []int32{10, 50}}, // an interrupted step is judged again
		{50, "", "app:2,a", release.Options{}, []int32{50}},
		{50, "", "app:3,a", release.Options{}, []int32{10, 50}},
		{50, "", "app:3,a", release.Options{SkipCanary: true}, nil},
		{30, rollout.Requested, "app:2,a", promote, []int32{50}},
	} {
		t.Run(fmt.Sprint(test.configured, " at ", test.percent), func(t *testing.T) {
			s := withCandidate("app:2,a")
			s.route(traffic.Split{stable: 100 - test.percent, newest: test.percent})
			s.options, s.state.Candidate.Pause = test.options, test.pause
			if _, r := s.deploy(t, test.configured); !slices.Equal(r.Steps, test.want) || r.AwaitsPromotion() {
				t.Errorf("got %+v, want a promotion through %v", r.Plan, test.want)
			}
		})
	}
}
