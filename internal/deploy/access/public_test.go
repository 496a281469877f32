package access_test

import (
	"strings"
	"testing"

	"github.com/runcue/runcue/internal/deploy/access"
)

func TestPublicAccess(t *testing.T) {
	const anyAccount = "allAuthenticatedUsers"
	for name, test := range map[string]struct {
		situation
		want string // the start of the error or of the warnings
	}{
		"a private service is widened":  {situation{granted: "ann", widens: true}, ""},
		"a public grant":                {situation{invokers: "allUsers"}, "becomes public"},
		"a declared member":             {situation{invokers: "allUsers", granted: "allUsers"}, ""},
		"a declared member, widened":    {situation{invokers: "allUsers", granted: "allUsers", widens: true}, "becomes public"},
		"an undeclared member":          {situation{granted: "allUsers"}, "allUsers may call it, but is not declared"},
		"an undeclared member, widened": {situation{granted: anyAccount, widens: true}, "error: changing ingress would make it public"},
		"more than is declared":         {situation{invokers: anyAccount, granted: "allUsers", widens: true}, "error: changing ingress"},
		"a member that is revoked":      {situation{wasInvoker: "allUsers", granted: "allUsers", widens: true}, ""},
	} {
		in := test.input()
		r, err := access.CheckPublic(in, in.Wanted, access.Decide(in))
		got := strings.Join(r.Warnings, "\n")
		if err != nil {
			got = "error: " + err.Error()
		}
		if !strings.HasPrefix(got, test.want) || (got == "") != (test.want == "") {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}
