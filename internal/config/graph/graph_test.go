package graph_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"cloud.google.com/go/run/apiv2/runpb"
	"github.com/google/go-cmp/cmp"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/config/graph"
)

func address(name string) addr.Address {
	return addr.Address{ID: addr.ID{Kind: kind.Service, Location: addr.Location{Project: "p", Region: "r1"}, Name: name}, Number: "1"}
}

// withEnv returns a payload with the values in the env vars V0, V1 and so on.
func withEnv(values ...string) *runpb.Service {
	c := &runpb.Container{Name: "app"}
	for i, v := range values {
		c.Env = append(c.Env, &runpb.EnvVar{Name: fmt.Sprint("V", i), Values: &runpb.EnvVar_Value{Value: v}})
	}
	return &runpb.Service{Template: &runpb.RevisionTemplate{Containers: []*runpb.Container{c}}}
}

func service(key string, dependsOn []string, values ...string) *fleet.Resource {
	return &fleet.Resource{Key: key, Address: address(key), Own: fleet.Own{DependsOn: dependsOn}, Written: withEnv(values...)}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestHostsInText(t *testing.T) {
	const host = "api-1.r1.run.app"
	for text, want := range map[string]string{
		host:                                   host,
		"https://" + host + "/v1":              host,
		"HTTPS://API-1.R1.RUN.APP":             host,
		"user@" + host + ":443":                host,
		"see " + host + ". Then":               host,
		"${API:-" + host + "}":                 host,
		host + "," + host:                      host,
		"to=https%3A%2F%2F" + host + "%2Fv1":   host,
		"to=https%253A%252F%252F" + host:       host,
		`"a\n` + host + `\n"`:                  host,
		`"a\\t` + host + `"`:                   host,
		`https:\/\/` + host:                    host,
		`https:\u002f\u002f` + host:            host,
		"100% " + host + ` \`:                  host,
		"https://blue---" + host:               "blue@" + host,
		"https://api-x7abcdefgh-uc.a.run.app":  "api-x7abcdefgh-uc.a.run.app",
		"https://my-" + host:                   "my-" + host,
		"my%2D" + host:                         "my-" + host,
		"b-1.r1.run.app;" + host:               host + " b-1.r1.run.app",
		"https://www." + host:                  "",
		"https://" + host + ".example.com":     "",
		"https://" + host + "le":               "",
		"https://" + host + "-proxy":           "",
		"*.r1.run.app x..run.app run.app a.b.": "",
	} {
		var got []string
		for _, m := range graph.Hosts(withEnv(text)) {
			got = append(got, strings.TrimPrefix(m.Tag+"@"+m.Host, "@"))
		}
		equal(t, text, strings.Join(got, " "), want)
	}
}

func TestHostsReadsOnlyWritableFields(t *testing.T) {
	url := address("api").URL()
	svc := withEnv(url)
	svc.Uri, svc.Urls = url, []string{url}
	svc.TrafficStatuses = []*runpb.TrafficTargetStatus{{Uri: url}}
	svc.Annotations = map[string]string{"example.com/api": url}
	svc.Template.Containers = append(svc.Template.Containers, &runpb.Container{Args: []string{"--api", url}})
	var got []string
	for _, m := range graph.Hosts(svc) {
		got = append(got, m.Path.String())
	}
	equal(t, "paths", got, []string{
		`annotations."example.com/api"`, "template.containers.1.args.1", "template.containers.app.env.V0",
	})
}

func TestBuild(t *testing.T) {
	g := graph.Build(&fleet.Fleet{
		Resources: []*fleet.Resource{
			service("a---b", nil),
			service("api", []string{"db", "api", "unknown"}, address("auth").URL()),
			service("auth", nil, address("api").URL(), address("auth").URL()),
			service("db", nil, address("a---b").URL()),
			service("web", []string{"api"}, address("api").TagURL("blue"), address("billing").URL()),
		},
		External: []*fleet.External{{Key: "db", Address: address("billing")}},
	})
	env := func(name string) fieldpath.Path { return fieldpath.Of("template.containers.app.env." + name) }
	equal(t, "edges", g.Edges("web"), []graph.Edge{
		{From: "web", To: "api", DependsOn: true, Refs: []graph.Ref{{Path: env("V0"), Tag: "blue"}}},
	})
	equal(t, "external", g.External("web"), []graph.Edge{{From: "web", To: "db", Refs: []graph.Ref{{Path: env("V1")}}}})
	equal(t, "dependencies", g.DependsOn("api"), []string{"auth", "db"})
	equal(t, "callers of api", g.Callers("api"), []string{"auth", "web"})
	equal(t, "callers of db", g.Callers("db"), nil)
	equal(t, "self-references", []bool{g.RefersToSelf("auth"), g.RefersToSelf("api")}, []bool{true, false})
	equal(t, "groups", g.Groups(), [][]string{{"a---b"}, {"db"}, {"api", "auth"}, {"web"}})
	equal(t, "closure", g.Closure([]string{"auth"}), []string{"a---b", "api", "auth", "db"})
}

// Two services share a group exactly when each reaches the other, and no group
// comes before one that it reaches.
func TestGroupsAgreeWithReachability(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		f := &fleet.Fleet{}
		key := func(i int) string { return string(rune('a' + i)) }
		for i := range 12 {
			f.Resources = append(f.Resources, service(key(i), []string{key(random.IntN(20)), key(random.IntN(20))}))
		}
		g := graph.Build(f)
		groups := g.Groups()
		equal(t, "members", slices.Sorted(slices.Values(slices.Concat(groups...))), f.Keys())
		place := func(key string) int {
			return slices.IndexFunc(groups, func(group []string) bool { return slices.Contains(group, key) })
		}
		reaches := func(a, b string) bool { return slices.Contains(g.Closure([]string{a}), b) }
		for _, a := range f.Keys() {
			for _, b := range f.Keys() {
				if (place(a) == place(b)) != (reaches(a, b) && reaches(b, a)) || reaches(a, b) && place(a) < place(b) {
					t.Fatalf("%s and %s are misplaced in %v", a, b, groups)
				}
			}
		}
	}
}

func chain(n int) *fleet.Fleet {
	f := &fleet.Fleet{}
	for i := range n {
		f.Resources = append(f.Resources, service(fmt.Sprintf("s%05d", i), nil, address(fmt.Sprintf("s%05d", i+1)).URL()))
	}
	return f
}

func TestLongChain(t *testing.T) {
	groups := graph.Build(chain(10000)).Groups()
	equal(t, "groups", len(groups), 10000)
	equal(t, "first", groups[0], []string{"s09999"})
}

func BenchmarkBuild(b *testing.B) {
	for _, n := range []int{1000, 10000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			f := chain(n)
			for b.Loop() {
				graph.Build(f).Groups()
			}
		})
	}
}
