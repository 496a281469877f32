package knative

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/document"
)

// secretNames returns every place in the template that names a secret.
func secretNames(t *runpb.RevisionTemplate) []*string {
	var env []*runpb.EnvVar
	for _, c := range t.GetContainers() {
		env = append(env, c.GetEnv()...)
	}
	for _, sandbox := range t.GetSandboxes().GetTemplates() {
		env = append(env, sandbox.GetEnv()...)
	}
	var names []*string
	for _, e := range env {
		if ref := e.GetValueSource().GetSecretKeyRef(); ref != nil {
			names = append(names, &ref.Secret)
		}
	}
	for _, v := range t.GetVolumes() {
		if source := v.GetSecret(); source != nil {
			names = append(names, &source.Secret)
		}
	}
	return names
}

func readSecretAliases(r *reader, n *document.Node, t *runpb.RevisionTemplate) {
	const want = "ALIAS:projects/PROJECT/secrets/SECRET, joined by commas"
	if !n.IsScalar() {
		r.Mismatch(n, want)
	}
	names := secretNames(t)
	for _, entry := range split(n.Text) {
		alias, full, ok := strings.Cut(entry, ":")
		if !ok {
			r.Mismatch(n, want)
			return
		}
		alias, used := strings.TrimSpace(alias), false
		for _, name := range names {
			if *name == alias {
				*name, used = strings.TrimSpace(full), true
			}
		}
		if !used {
			r.Drop(n, "nothing uses the secret alias %q, so it is left out", alias)
		}
	}
}

// writeSecretAliases gives each full name an alias, as the Knative form has no
// room for a slash where a secret is used.
func writeSecretAliases(_ *writer, t *runpb.RevisionTemplate) string {
	names := secretNames(t)
	taken := map[string]bool{}
	for _, name := range names {
		taken[*name] = true
	}
	aliases := map[string]string{}
	var entries []string
	for _, name := range names {
		if !strings.Contains(*name, "/") {
			continue
		}
		if aliases[*name] == "" {
			alias := path.Base(*name)
			for i := 2; taken[alias]; i++ {
				alias = path.Base(*name) + "-" + strconv.Itoa(i)
			}
			aliases[*name], taken[alias] = alias, true
			entries = append(entries, alias+":"+*name)
		}
		*name = aliases[*name]
	}
	slices.Sort(entries)
	return strings.Join(entries, ",")
}
