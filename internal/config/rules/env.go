package rules

import (
	"iter"
	"regexp"
	"strings"
	"unicode"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/secret"
)

var (
	secretForm  = regexp.MustCompile(`^(projects/[\w.:-]+/secrets/)?[\w-]+$`)
	versionForm = regexp.MustCompile(`^[\w-]*$`)
)

// An envVar is an env var with its container and index.
type envVar struct {
	*runpb.EnvVar
	container *container
	index     int
}

func (e envVar) path() fieldpath.Path { return e.container.at("env.%d", e.index) }

func (s *subject) env() iter.Seq[envVar] {
	return func(yield func(envVar) bool) {
		for c := range s.containers {
			for i, e := range s.containers[c].Env {
				if !yield(envVar{e, &s.containers[c], i}) {
					return
				}
			}
		}
	}
}

func envReserved(s *subject) {
	for e := range s.env() {
		switch e.Name {
		case "K_SERVICE", "K_REVISION", "K_CONFIGURATION":
			if s.Kind == kind.Service {
				s.reportf(e.path(), "Cloud Run sets %s itself; remove it", e.Name)
			} else {
				s.reportf(e.path(), "Cloud Run reserves the name %s; rename or remove it", e.Name)
			}
		case "PORT":
			hasDefaultPort := s.Kind == kind.Service && len(s.containers) == 1
			if hasDefaultPort || len(e.container.Ports) > 0 {
				s.reportf(e.path(), "Cloud Run sets PORT itself on the container that takes the requests; use ports: [{containerPort: N}]")
			}
		}
	}
}

func envSize(s *subject) {
	for e := range s.env() {
		if n := len(e.GetValue()); n > 32768 {
			s.reportf(e.path(), "the value of %s has %d bytes, and may have at most 32768", show(e.Name), n)
		}
	}
	s.atMost1000("env", "env vars", func(c container) int { return len(c.Env) })
}

func envName(s *subject) {
	malformed := func(r rune) bool { return r == '=' || r == ' ' || !unicode.IsPrint(r) }
	for e := range s.env() {
		switch {
		case e.Name == "":
			s.reportf(e.path(), "an env var needs a name")
		case strings.ContainsFunc(e.Name, malformed):
			name := e.Name
			if before, _, ok := strings.Cut(name, "="); ok {
				name = before + "=..." // the rest is a value
			}
			s.reportf(e.path(), "the env name %q must contain no =, space or control character", name)
		case strings.HasPrefix(e.Name, "X_GOOGLE_"):
			s.reportf(e.path(), "Google reserves the prefix X_GOOGLE_; rename %s", show(e.Name))
		}
	}
}

func envDuplicate(s *subject) {
	for _, c := range s.containers {
		for _, i := range repeats(c.Env, (*runpb.EnvVar).GetName) {
			s.reportf(c.at("env.%d", i), "the env var %s is set twice; keep one", show(c.Env[i].Name))
		}
	}
}

func envCredential(s *subject) {
	for e := range s.env() {
		name, value := e.Name, e.GetValue()
		if s.credentials.of([2]string{name, value}, func() bool { return secret.Likely(name, value) }) {
			s.reportf(e.path(), `the value of %s looks like a credential; keep it in Secret Manager and write {secret: "NAME"}`, show(e.Name))
		}
	}
}

// secretReference never shows a malformed secret name, because the user may have written the secret's value there.
func secretReference(s *subject) {
	const (
		badName    = "a secret must be NAME or projects/PROJECT/secrets/NAME, of letters, digits, _ and -, with its version in a field of its own"
		badVersion = `a secret's version must be a number or an alias such as "latest", not %s`
	)
	for e := range s.env() {
		if e.GetValueSource() == nil {
			continue
		}
		ref := e.GetValueSource().GetSecretKeyRef()
		if !secretForm.MatchString(ref.GetSecret()) {
			s.reportf(e.path(), badName)
		}
		if !versionForm.MatchString(ref.GetVersion()) {
			s.reportf(e.path(), badVersion, show(ref.GetVersion()))
		}
	}
	for i, v := range s.workload.GetVolumes() {
		if v.GetSecret() != nil && !secretForm.MatchString(v.GetSecret().GetSecret()) {
			s.reportf(s.inWorkload("volumes.%d.secret.secret", i), badName)
		}
		for j, item := range v.GetSecret().GetItems() {
			if !versionForm.MatchString(item.Version) {
				s.reportf(s.inWorkload("volumes.%d.secret.items.%d.version", i, j), badVersion, show(item.Version))
			}
		}
	}
}
