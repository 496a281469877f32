package plan

import (
	"testing"

	"github.com/runcue/runcue/internal/api/readiness"
)

func TestTheChoiceOfAction(t *testing.T) {
	const ready, badRevision, badTraffic = readiness.Ready, readiness.RevisionFailed, readiness.WriteFailed
	for _, c := range []struct {
		situation situation
		action    Action
		revision  revisionChoice
	}{
		{situation{state: ready}, None, noRevision},
		{situation{state: readiness.Reconciling}, None, noRevision},
		{situation{state: ready, metadata: true}, Adopt, noRevision},
		{situation{state: ready, anything: true, metadata: true}, Update, noRevision},
		{situation{state: ready, traffic: true, anything: true}, Update, noRevision},
		{situation{state: ready, template: true}, Update, changedRevision},
		{situation{state: ready, force: true}, Update, forcedRevision},
		{situation{state: badRevision, metadata: true}, Retry, forcedRevision},
		{situation{state: badRevision, traffic: true, anything: true}, Update, forcedRevision},
		{situation{state: badRevision, template: true}, Update, forcedRevision},
		{situation{state: badTraffic}, Retry, forcedRevision},
		{situation{state: badTraffic, anything: true}, Update, forcedRevision},
		{situation{state: badTraffic, traffic: true, anything: true}, Update, noRevision},
	} {
		if action, revision := c.situation.action(), c.situation.revision(); action != c.action || revision != c.revision {
			t.Errorf("%+v gives %s and revision choice %d, want %s and %d", c.situation, action, revision, c.action, c.revision)
		}
	}
}
