package engine

import (
	"errors"
	"fmt"

	"github.com/runcue/runcue/internal/deploy/plan"
)

// An Approval describes how the user approves a plan: with --yes, with --expect, or at a prompt.
type Approval struct {
	Yes    bool   // approves any plan that has no Caution
	Expect string // approves only the plan with this digest
	// Ask prints the caution, if there is one, and prompts the user. It is nil if there is no terminal.
	Ask func(caution string) bool
}

// Check returns an error unless the plan is approved. It prompts only if neither Yes nor Expect settles the question.
func (a Approval) Check(p *plan.Plan) error {
	if a.Expect != "" {
		if digest := p.Digest(); digest != a.Expect {
			return fmt.Errorf("changed since the plan: the digest is %s, not %s, so nothing was written; review the plan above", digest, a.Expect)
		}
		return nil
	}
	switch {
	case !p.Writes(), a.Yes && p.Caution == "":
		return nil
	case a.Ask == nil && p.Caution != "":
		return fmt.Errorf("%s, for which --yes is not enough; check the project and the tags, then pass --expect %s", p.Caution, p.Digest())
	case a.Ask == nil:
		return fmt.Errorf("there is no terminal to ask on; pass --yes, or --expect %s", p.Digest())
	}
	approved := a.Ask(p.Caution)
	if !approved {
		return errors.New("not approved, so nothing was written")
	}
	return nil
}
