package report

import (
	"fmt"
	"io"
	"strings"
)

// writeLog writes the link to a failure's log, and its last lines. Either may be empty.
func writeLog(w io.Writer, url string, lines []string) {
	if url != "" {
		fmt.Fprintf(w, "  logs: %s\n", Plain(url))
	}
	for _, line := range plainLog(lines) {
		fmt.Fprintf(w, "  %s %s\n", linePrefix, line)
	}
}

// plainLog escapes and truncates log lines. JSON output uses it too, because JSON also ends up on terminals and in CI logs.
func plainLog(lines []string) []string {
	const longest = 500
	var plain []string
	for _, line := range lines {
		plain = append(plain, Plain(clip(strings.ReplaceAll(line, "\t", "    "), longest)))
	}
	return plain
}
