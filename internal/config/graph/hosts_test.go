package graph

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/config/fleet"
)

func TestOwnFieldsAreScannedUnlessExempt(t *testing.T) {
	const host = "api-1.r1.run.app"
	own := fleet.Own{
		DependsOn: []string{host}, Unmanaged: fieldpath.Set{{host}}, Invokers: []string{"domain:" + host}, SkipRules: []string{host},
	}
	if got := mentions(kind.Service.New(), own); len(got) > 0 {
		t.Errorf("a name counts as a call: %v", got)
	}

	exempt := namesOnly
	t.Cleanup(func() { namesOnly = exempt })
	namesOnly = []string{"dependsOn", "unmanaged", "skipRules"} // invokers stands for a new field
	if diff := cmp.Diff([]Mention{{Host: host, Path: fieldpath.Of("invokers")}}, mentions(kind.Service.New(), own)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
