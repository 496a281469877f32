package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
)

// value gives a JSON value of a plan as a person would write it.
func value(path string, raw json.RawMessage) string {
	var text string
	var source struct {
		SecretKeyRef *struct{ Secret, Version string }
	}
	var targets []struct {
		Revision, Tag string
		Percent       int
	}
	switch {
	case json.Unmarshal(raw, &text) == nil:
		if text == "" || text != strings.TrimSpace(text) || strings.Contains(text, " -> ") {
			return strconv.Quote(text)
		}
		return text
	case json.Unmarshal(raw, &source) == nil && source.SecretKeyRef != nil:
		return "secret " + source.SecretKeyRef.Secret + ":" + cmp.Or(source.SecretKeyRef.Version, "latest")
	case path == "traffic" && json.Unmarshal(raw, &targets) == nil:
		var parts []string
		for _, t := range targets {
			revision := cmp.Or(t.Revision, "latest")
			if t.Percent > 0 {
				parts = append(parts, fmt.Sprintf("%d%% %s", t.Percent, revision))
			}
			if t.Tag != "" {
				parts = append(parts, "tag "+t.Tag+" on "+revision)
			}
		}
		return strings.Join(parts, ", ")
	}
	return string(raw)
}

func orFalse(raw json.RawMessage) json.RawMessage {
	if raw == nil {
		return json.RawMessage("false")
	}
	return raw
}

// narrow cuts two long values down to the part where they first differ. The JSON report has them whole.
func narrow(before, after string) (string, string) {
	const longest, context = 240, 40
	a, b := []rune(before), []rune(after)
	if len(a) <= longest && len(b) <= longest {
		return before, after
	}
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	start := max(0, same-context)
	cut := func(text []rune) string {
		end := min(len(text), start+longest)
		s := string(text[start:end])
		if start > 0 {
			s = "..." + s
		}
		if end < len(text) {
			s += fmt.Sprintf("... (%d more characters)", len(text)-end)
		}
		return s
	}
	return cut(a), cut(b)
}

// clip cuts text to at most n characters.
func clip(text string, n int) string {
	if runes := []rune(text); len(runes) > n {
		return string(runes[:max(0, n-3)]) + "..."
	}
	return text
}
