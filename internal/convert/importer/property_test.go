package importer

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/api/traffic"
)

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func acmeID(name string) addr.ID {
	return addr.ID{Kind: kind.Service, Location: addr.Location{Project: acme.Project, Region: acme.Region}, Name: name}
}

// awkwardWords mean something in CUE, or in the files that import writes.
var awkwardWords = []string{
	"services", "string", "int", "for", "if", "let", "null", "package", "project", "region", "fleet", "env", "name", "len", "a-b",
}

// Each value has few choices, so that services share many values and exercise lift.
func TestAwkwardFleetsCompileBack(t *testing.T) {
	for seed := range uint64(100) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 0))
			names := awkwardWords[r.IntN(len(awkwardWords)-3):][:1+r.IntN(3)]
			texts := []string{awkwardText(r, names), awkwardText(r, names)}
			keys := []string{"A", "_b", "#c", pick(r, awkwardWords...)}

			var originals []Original
			for _, name := range names {
				svc := &runpb.Service{Template: awkwardTemplate(r, keys, texts)}
				svc.Traffic = []*runpb.TrafficTarget{traffic.Target(traffic.Latest, 100, pick(r, "", "next"))}
				originals = append(originals, Original{ID: acmeID(name), Root: svc})
			}
			checkRoundTrip(t, originals, originals)
		})
	}
}

// awkwardText returns a mix of characters that need quoting and hosts of the named services.
func awkwardText(r *rand.Rand, names []string) string {
	var b strings.Builder
	for range r.IntN(6) {
		host := addr.Address{ID: acmeID(pick(r, names...)), Number: acme.Number}.Host()
		b.WriteString(pick(r, `\(`, `\#(`, `"`, `"""`, `\`, "#", "\n", "\n", "\r", "\t", " ", "é", "\uFEFF", "x", "$(A)",
			host, "https://"+host, "https://next---"+host, "https://old---"+host))
	}
	return b.String()
}

func awkwardTemplate(r *rand.Rand, keys, texts []string) *runpb.RevisionTemplate {
	template := &runpb.RevisionTemplate{Annotations: map[string]string{pick(r, keys...): pick(r, texts...)}}
	for i := range pick(r, 1, 1, 2) {
		c := &runpb.Container{Name: pick(r, "", awkwardWords[i], awkwardWords[i+2]), Image: "image", Args: []string{pick(r, texts...)}}
		c.Resources = &runpb.ResourceRequirements{CpuIdle: r.IntN(2) == 0, Limits: map[string]string{"memory": pick(r, "1Gi", "512Mi")}}
		if i == 0 {
			c.Ports = []*runpb.ContainerPort{{ContainerPort: pick[int32](r, 80, 8080)}}
		}
		for _, key := range keys[r.IntN(2):] {
			c.Env = append(c.Env, &runpb.EnvVar{Name: key, Values: &runpb.EnvVar_Value{Value: pick(r, texts...)}})
		}
		template.Containers = append(template.Containers, c)
	}
	return template
}

// checkRoundTrip fails unless the originals import to CUE that compiles to what is wanted.
func checkRoundTrip(t *testing.T, originals, want []Original) {
	t.Helper()
	f, diags := Import(originals, Omitted{}, acme, Related{})
	if f == nil {
		t.Fatal(diags)
	}
	compiled, diags := compileFleet(t, f)
	if len(diags) > 0 {
		t.Fatal(diags)
	}
	for _, s := range want {
		if got := compiled.Resource(s.Name); got.ID != s.ID || !meanTheSame(s.Root, got.Payload(), acme) {
			t.Errorf("%v came back as %v, with %v", s.ID, got.ID, meaning.Diff(s.Root, got.Payload(), acme))
		}
	}
}
