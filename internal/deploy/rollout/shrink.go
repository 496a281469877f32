package rollout

import "encoding/json"

// SizeLimit is the size of a stored State, in bytes, above which Shrink gives up details. It leaves room for the rest of a 32 KiB record.
const SizeLimit = 30 << 10

// Shrink returns a state that is within SizeLimit if possible. It gives up only details that no decision depends on, the oldest
// first: the text of each release but the newest, and then each rollback but the newest.
func (s State) Shrink() State {
	const shortCommit = 12
	s = s.clone()
	for i := len(s.History) - 1; i > 0 && s.size() > SizeLimit; i-- {
		e := &s.History[i]
		e.Commit, e.Reason = e.Commit[:min(len(e.Commit), shortCommit)], ""
		if e.Message != "" {
			e.Message = ellipsis
		}
	}
	for len(s.Rollbacks) > 1 && s.size() > SizeLimit {
		s.dropOldestRollback()
	}
	return s
}

func (s State) size() int {
	text, _ := json.Marshal(s) // marshaling a State cannot fail
	return len(text)
}
