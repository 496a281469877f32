package conformance

import (
	"context"
	"slices"

	"github.com/runcue/runcue/internal/deploy/preflight"
	"github.com/runcue/runcue/internal/google/lookup"
	"github.com/runcue/runcue/internal/google/registry"
)

// A lookupResult is what preflight made of the server's answer about a thing that is known to exist, or to be missing.
type lookupResult struct {
	name string
	want preflight.Outcome
	got  preflight.Result
}

// lookUpAll makes each of preflight's calls, with runcue's own clients. It creates nothing.
func (r *conformanceRun) lookUpAll(ctx context.Context) []lookupResult {
	conn := r.clients.runcue.Conn()
	clients := preflight.Clients{Registry: registry.New(conn), Lookup: lookup.New(conn)}
	defer clients.Lookup.Close()
	s := r.site
	project, absent, account := "projects/"+s.project, s.prefix+"-no-such", s.number+"-compute@developer.gserviceaccount.com"
	var results []lookupResult
	try := func(name string, want preflight.Outcome, t preflight.Type, subject string) {
		results = append(results, lookupResult{name, want, clients.Check(ctx, preflight.Subject{Type: t, Name: subject})})
	}
	try("image", preflight.Passed, preflight.Image, helloImage)
	try("missing image", preflight.Failed, preflight.Image, missingImage)
	try("account", preflight.Passed, preflight.Account, account)
	try("actAs", preflight.Passed, preflight.ActAs, account)
	try("missing account", preflight.Failed, preflight.Account, absent+"@"+s.project+".iam.gserviceaccount.com")
	try("missing secret", preflight.Failed, preflight.SecretVersion, project+"/secrets/"+absent+"/versions/latest")
	try("missing database", preflight.Failed, preflight.Database, s.project+":"+s.region+":"+absent)
	try("missing connector", preflight.Failed, preflight.Connector, project+"/locations/"+s.region+"/connectors/"+absent)
	return results
}

// isWrong reports whether preflight gave the opposite answer. A lookup that was not checked is not wrong.
func (l lookupResult) isWrong() bool {
	return l.got.Outcome != l.want && l.got.Outcome != preflight.NotChecked
}

func (l lookupResult) outcome() string {
	switch {
	case l.isWrong():
		return "failed"
	case l.got.Outcome == preflight.NotChecked:
		return string(notObserved)
	}
	return "passed"
}

func (r *report) hasWrongLookup() bool { return slices.ContainsFunc(r.lookups, lookupResult.isWrong) }
