package simulation

import (
	"github.com/runcue/runcue/internal/deploy/preflight"
	"github.com/runcue/runcue/internal/emulator"
	"github.com/runcue/runcue/internal/engine"
	"github.com/runcue/runcue/internal/google/transport"
)

// A breakage holds the arguments of one call to the emulator's Break method. The zero value breaks nothing.
type breakage struct {
	problem emulator.Problem
	target  string
}

// defects would each make a deploy fail.
var defects = []breakage{
	{emulator.MissingImage, ""},
	{emulator.MissingAccount, ""},
	{emulator.DisabledAccount, ""},
	{emulator.DeniedPermission, "iam.serviceAccounts.actAs"},
}

// obstacles each keep a lookup from getting an answer, and would not make a deploy fail.
var obstacles = []breakage{
	{emulator.RegistryOutage, ""},
	{emulator.DisabledAPI, "iam.googleapis.com"},
	{emulator.DeniedPermission, "iam.serviceAccounts.get"},
	{emulator.DeniedPermission, "artifactregistry.repositories.downloadArtifacts"},
}

// preflight plans a release and checks it, perhaps with a defect and perhaps with an obstacle. It applies nothing.
func (h *history) preflight() {
	var none breakage
	defect, obstacle := pick(h.dice, none, pick(h.dice, defects...)), pick(h.dice, none, pick(h.dice, obstacles...))
	for _, b := range []breakage{defect, obstacle} {
		h.cloud.Break(b.problem, b.target)
		defer h.cloud.Heal(b.problem, b.target)
	}
	c := command{name: h.fresh("preflight "), config: h.withGoodImages()}
	proposal, diags := engine.Plan(h.t.Context(), h.request(c, func(transport.Call) {}))
	if diags.HasErrors() {
		h.violated("a release can be planned", "%v", diags)
		return
	}
	defer proposal.Close()
	diags = proposal.Preflight(h.t.Context(), preflight.ForApply)
	h.logf("%s, with the defect %v and the obstacle %v: %v", c.name, defect, obstacle, diags)
	switch {
	case defect == none && diags.HasErrors():
		h.violated("preflight stops only what would fail", "nothing is missing")
	case defect != none && obstacle == none && !h.hasFaults && !diags.HasErrors():
		h.violated("preflight finds what is missing", "it has passed")
	}
}
