package meaning

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"time"
)

// A Flat maps dotted paths to values, for comparing things that have no descriptor in Cloud Run's API. Zero values are left out.
// A path has at most two segments, so the second may contain dots, as the name of a header can.
type Flat map[string]Value

// Text adds a string.
func (f Flat) Text(path, text string) {
	if text != "" {
		f[path] = TextValue(text)
	}
}

// Number adds an integer.
func (f Flat) Number(path string, n int32) {
	if n != 0 {
		f[path] = NumberValue(n)
	}
}

// Duration adds a duration.
func (f Flat) Duration(path string, d time.Duration) {
	if d != 0 {
		f[path] = DurationValue(d)
	}
}

// Bool adds a boolean.
func (f Flat) Bool(path string, b bool) {
	if b {
		f[path] = BoolValue(true)
	}
}

// DiffFlat returns the differences between two sets of values, sorted by path.
func DiffFlat(before, after Flat) []Difference {
	all := Flat{}
	maps.Copy(all, before)
	maps.Copy(all, after)
	var diffs []Difference
	for _, path := range slices.Sorted(maps.Keys(all)) {
		if !bytes.Equal(before[path].JSON, after[path].JSON) {
			diffs = append(diffs, Difference{Path: strings.SplitN(path, ".", 2), Before: before[path], After: after[path]})
		}
	}
	return diffs
}

// Unless returns value, or the zero value if it equals standard.
func Unless[T comparable](value, standard T) T {
	if value == standard {
		return *new(T)
	}
	return value
}
