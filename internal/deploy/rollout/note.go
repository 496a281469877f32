package rollout

import (
	"encoding/json"
	"strings"
)

// LongestText is the most bytes that a release's message, or the reason for a failure, takes in the record.
const LongestText = 200

// ellipsis ends a text that was cut.
const ellipsis = "..."

// A Note is what the user said about a release. It never affects a plan.
type Note struct {
	Commit  string `json:"commit,omitempty"`
	Message string `json:"message,omitempty"`
}

// Shorten cuts text so that it takes at most LongestText bytes in the record, and ends it with "..." if it was cut.
// The record is JSON, so a character that JSON escapes counts as the length of its escape sequence.
func Shorten(text string) string {
	text = strings.ToValidUTF8(text, "\uFFFD")
	size, cut := 0, 0
	for i, r := range text {
		if size <= LongestText-len(ellipsis) {
			cut = i
		}
		quoted, _ := json.Marshal(string(r)) // marshaling a string cannot fail
		if size += len(quoted) - len(`""`); size > LongestText {
			return text[:cut] + ellipsis
		}
	}
	return text
}
