package rollback_test

import (
	"fmt"
	"strings"
	"testing"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/deploy/rollback"
	"github.com/runcue/runcue/internal/deploy/snapshot"
	"github.com/runcue/runcue/internal/diag"
)

type nowhere struct{}

func (nowhere) Locate(fieldpath.Path) diag.Pos { return diag.Pos{} }

func TestWhatCannotBeRolledBack(t *testing.T) {
	foreign := &runpb.Service{Labels: map[string]string{meaning.FleetLabel: "blog"}}
	for want, test := range map[string]struct {
		live    kind.Root
		runOn   fleet.RunOn
		options rollback.Options
	}{
		"does not exist":               {live: kind.Service.Absent()},
		"belongs to fleet":             {live: foreign},
		"it is a migration":            {live: &runpb.Job{}, runOn: fleet.OnChange},
		"a job has no revisions":       {live: &runpb.Job{}, options: rollback.Options{To: "web-00001-abc"}},
		"no good earlier revision":     {live: &runpb.Service{}},
		"web-00009-xyz is not a ready": {live: &runpb.Service{}, options: rollback.Options{To: "web-00009-xyz"}},
	} {
		id := addr.ID{Kind: kind.Of(test.live), Location: addr.Location{Project: "acme-prod", Region: "europe-west1"}, Name: "web"}
		r := &fleet.Resource{Key: "web", Address: addr.Address{ID: id}, Written: id.Kind.New(), Source: nowhere{}}
		r.RunOn = test.runOn
		p := rollback.Make(plan.Input{
			Fleet: &fleet.Fleet{Name: "shop", Resources: []*fleet.Resource{r}}, Selected: []string{"web"},
			Live: snapshot.Of(map[addr.ID]kind.Root{id: test.live}),
		}, test.options)
		if len(p.Steps) > 0 || !strings.Contains(fmt.Sprint(p.Diagnostics), want) {
			t.Errorf("got %d steps and %v, want the error %q", len(p.Steps), p.Diagnostics, want)
		}
	}
}
