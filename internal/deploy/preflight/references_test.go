package preflight

import (
	"fmt"
	"slices"
	"testing"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
)

func TestReferences(t *testing.T) {
	env := func(ref string) string {
		return `{"containers": [{"name": "app", "env": [{"name": "A", "valueSource": {"secretKeyRef": ` + ref + `}}]}]}`
	}
	volume := func(source string) string { return `{"volumes": [{"name": "v", ` + source + `}]}` }
	const account = "a@p.iam.gserviceaccount.com"
	for _, test := range []struct {
		template string
		want     []string
	}{
		{`{}`, nil},
		{`{"containers": [{"image": "a:1"}, {"name": "pinned", "image": "b:1"}]}`, []string{"image a:1 at template.containers.0.image"}},
		{`{"containers": [{"image": "scratch", "sourceCode": {}}]}`, nil},
		{`{"sandboxes": {"templates": [{"name": "s", "image": "a:1"}]}}`, []string{"image a:1 at template.sandboxes.templates.s.image"}},
		{env(`{"secret": "s"}`), []string{"secret version projects/p/secrets/s/versions/latest at template.containers.app.env.A"}},
		{
			env(`{"secret": "projects/7/secrets/s", "version": "2"}`),
			[]string{"secret version projects/7/secrets/s/versions/2 at template.containers.app.env.A"},
		},
		{env(`{"secret": "pass word!"}`), nil},
		{env(`{"secret": "s", "version": "1:access"}`), nil},
		{
			volume(`"secret": {"secret": "s"}`),
			[]string{"secret version projects/p/secrets/s/versions/latest at template.volumes.v.secret.secret"},
		},
		{
			volume(`"secret": {"secret": "s", "items": [{"version": "1"}, {}]}`),
			[]string{
				"secret version projects/p/secrets/s/versions/1 at template.volumes.v.secret.items.0",
				"secret version projects/p/secrets/s/versions/latest at template.volumes.v.secret.items.1",
			},
		},
		{
			volume(`"cloudSqlInstance": {"instances": ["db", "example.com:p:r:db"]}`),
			[]string{"Cloud SQL instance example.com:p:r:db at template.volumes.v.cloudSqlInstance.instances.1"},
		},
		{
			`{"serviceAccount": "` + account + `"}`,
			[]string{"service account " + account + " at template.serviceAccount", "actAs permission " + account + " at template.serviceAccount"},
		},
		{`{"vpcAccess": {"connector": "c"}}`, []string{"VPC connector projects/p/locations/r/connectors/c at template.vpcAccess.connector"}},
		{
			`{"vpcAccess": {"connector": "projects/host/locations/r/connectors/c"}}`,
			[]string{"VPC connector projects/host/locations/r/connectors/c at template.vpcAccess.connector"},
		},
	} {
		template := new(runpb.RevisionTemplate)
		if err := protojson.Unmarshal([]byte(test.template), template); err != nil {
			t.Fatal(err)
		}
		id := addr.ID{Kind: kind.Service, Location: addr.Location{Project: "p", Region: "r"}}
		var got []string
		for _, r := range referencesOf(id, template, []string{"pinned"}) {
			got = append(got, fmt.Sprint(checks[r.Type].one, " ", r.Name, " at ", r.field))
		}
		if !slices.Equal(got, test.want) {
			t.Errorf("%s:\ngot  %q\nwant %q", test.template, got, test.want)
		}
	}
}
