package knative

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/convert/document"
	"github.com/runcue/runcue/internal/diag"
)

// A secretUse is a place in the template that names a secret.
type secretUse struct {
	name *string
	path fieldpath.Path
}

func secretUses(k *kind.Kind, t kind.Workload) []secretUse {
	var uses []secretUse
	addEnv := func(owner fieldpath.Path, env []*runpb.EnvVar) {
		for i, e := range env {
			if ref := e.GetValueSource().GetSecretKeyRef(); ref != nil {
				uses = append(uses, secretUse{&ref.Secret, owner.Child("env", kind.Segment(e, i))})
			}
		}
	}
	for i, c := range t.GetContainers() {
		addEnv(k.ContainerPath(kind.Segment(c, i)), c.GetEnv())
	}
	for i, sandbox := range t.GetSandboxes().GetTemplates() {
		addEnv(k.WorkloadPath("sandboxes", "templates", kind.Segment(sandbox, i)), sandbox.GetEnv())
	}
	for i, v := range t.GetVolumes() {
		if source := v.GetSecret(); source != nil {
			uses = append(uses, secretUse{&source.Secret, k.WorkloadPath("volumes", kind.Segment(v, i), "secret")})
		}
	}
	return uses
}

// NumberSecrets replaces the project ID in each secret's full name with the project number, which a secret alias requires.
// If the number is unknown, a secret in the resource's own project gets its short name.
// Any other secret is left unchanged, with a warning.
func NumberSecrets(payload kind.Root, ownProject string, numbers map[string]string) []Loss {
	var w writer
	for _, use := range secretUses(kind.Of(payload), kind.WorkloadOf(payload)) {
		project, secret, full := strings.Cut(strings.TrimPrefix(*use.name, "projects/"), "/secrets/")
		switch {
		case !full || addr.IsNumber(project):
		case numbers[project] != "":
			*use.name = "projects/" + numbers[project] + "/secrets/" + secret
		case project == ownProject:
			*use.name = secret
		default:
			w.lose(diag.Warning, use.path, "Knative YAML needs the project number of a secret; write projects/NUMBER/secrets/%s, "+
				`with the number that "gcloud projects describe %s" shows`, secret, project)
		}
	}
	return w.losses
}

func readSecretAliases(r *reader, n *document.Node, t kind.Workload) {
	const want = "ALIAS:projects/PROJECT/secrets/SECRET, joined by commas"
	if !n.IsScalar() {
		r.Mismatch(n, want)
	}
	uses := secretUses(r.kind, t)
	for _, entry := range split(n.Text) {
		alias, full, ok := strings.Cut(entry, ":")
		if !ok {
			r.Mismatch(n, want)
			return
		}
		alias = strings.TrimSpace(alias)
		used := false
		for _, use := range uses {
			if *use.name == alias {
				*use.name = strings.TrimSpace(full)
				used = true
			}
		}
		if !used {
			r.Drop(n, "nothing uses the secret alias %q, so it is left out", alias)
		}
	}
}

// writeSecretAliases replaces each secret's full name with an alias, because the Knative form does not
// allow a slash in a secret reference.
func writeSecretAliases(w *writer, t kind.Workload) string {
	uses := secretUses(w.kind, t)
	taken := map[string]bool{}
	for _, use := range uses {
		taken[*use.name] = true
	}
	aliases := map[string]string{}
	var entries []string
	for _, use := range uses {
		if !strings.Contains(*use.name, "/") {
			continue
		}
		if aliases[*use.name] == "" {
			alias := path.Base(*use.name)
			for i := 2; taken[alias]; i++ {
				alias = path.Base(*use.name) + "-" + strconv.Itoa(i)
			}
			aliases[*use.name] = alias
			taken[alias] = true
			entries = append(entries, alias+":"+*use.name)
		}
		*use.name = aliases[*use.name]
	}
	slices.Sort(entries)
	return strings.Join(entries, ",")
}
