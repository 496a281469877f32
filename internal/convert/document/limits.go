package document

import (
	"fmt"
	"io"
	"unicode"

	"github.com/runcue/runcue/internal/diag"
)

// Limits on every input. Each is checked before the expensive work that it protects.
const (
	// MaxBytes is the maximum size of a file.
	MaxBytes = 16 << 20
	// MaxValues limits the number of values in a file. CUE uses about 2 KB of memory for each.
	MaxValues = 1_000_000
	// MaxEntries bounds each list or mapping in a resource. Cloud Run's own limits are lower.
	MaxEntries = 10_000
	// MaxDigits bounds the length of a number, which takes quadratic time to convert.
	MaxDigits = 1000

	maxDepth = 100
)

// ErrTooLarge is the error for a file of more than MaxBytes.
var ErrTooLarge = fmt.Errorf("the file is larger than %d MiB; split it", MaxBytes>>20)

// ReadAll reads up to MaxBytes. It returns ErrTooLarge without reading the rest.
func ReadAll(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxBytes+1))
	if len(data) > MaxBytes {
		return nil, ErrTooLarge
	}
	return data, err
}

// CountValues estimates the number of values in YAML or JSON from its punctuation.
// A parser would need seconds and gigabytes to count millions of values.
// CountValues stops when the count exceeds limit, and returns the line that it reached.
func CountValues(text string, limit int) (count, line int) {
	line = 1
	var previous rune
	for _, r := range text {
		afterIndicator := previous == ':' || previous == '-' || previous == '?'
		if r == ',' || r == '[' || r == '{' || afterIndicator && unicode.IsSpace(r) {
			count++
		}
		if count > limit {
			break
		}
		if r == '\n' {
			line++
		}
		previous = r
	}
	return count, line
}

func checkValueCount(file, text string) error {
	if count, line := CountValues(text, MaxValues); count > MaxValues {
		return &syntaxError{diag.Pos{File: file, Line: line}, "the file has more than 1,000,000 values; split it, or remove what is not needed"}
	}
	return nil
}

// Oversized returns the first list or mapping in the node that has more than MaxEntries, or nil.
func (n *Node) Oversized() *Node {
	for inner := range n.All() {
		if len(inner.Items)+len(inner.Fields) > MaxEntries {
			return inner
		}
	}
	return nil
}
