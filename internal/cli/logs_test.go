package cli

import (
	"testing"
	"time"
)

func TestParseSince(t *testing.T) {
	now := time.Date(2026, 3, 10, 12, 0, 0, 0, time.UTC)
	for text, want := range map[string]string{ // want is empty for an error
		"90m":                       "2026-03-10 10:30:00",
		"7d":                        "2026-03-03 12:00:00",
		"2026-03-01T02:00:00+01:00": "2026-03-01 01:00:00",
		"2026-03-01 02:00:00 UTC":   "2026-03-01 02:00:00",
		"2026-03-01":                "2026-03-01 00:00:00",
		"2026-03-11":                "",
		"0001-01-01":                "",
		"":                          "",
		"7":                         "",
		"0d":                        "",
		"-5m":                       "",
		"999999999d":                "",
	} {
		got, err := parseSince(text, now)
		if (err != nil) != (want == "") || err == nil && got.UTC().Format(time.DateTime) != want {
			t.Errorf("%q: got %v, %v; want %q", text, got, err, want)
		}
	}
}
