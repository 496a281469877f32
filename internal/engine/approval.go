package engine

import (
	"errors"
	"fmt"

	"github.com/runcue/runcue/internal/deploy/plan"
)

// An Approval is the ways in which the user can consent to a plan.
type Approval struct {
	Yes    bool   // to any plan that has no Caution
	Expect string // to the plan with this digest, and to no other
	// Ask asks a person, after the caution if that is not empty. It is nil if there is no terminal.
	Ask func(caution string) bool
}

// Check returns why the plan must not be carried out, or nil. It asks only where Yes and Expect do not decide.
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
