package report

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
)

// TestNoEditIsLeftOut uses more edits than the search for the shortest diff can handle.
func TestNoEditIsLeftOut(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, edits := range []int{1, 10, 400} {
		var before []valueLine
		for i := range 2000 {
			before = append(before, valueLine{strconv.Itoa(i), strconv.Itoa(i)})
		}
		after, changed := slices.Clone(before), r.Perm(len(before))[:edits]
		for _, i := range changed {
			after[i] = valueLine{"new " + before[i].key, "new " + before[i].text}
		}
		diff := diffLines(before, after)
		for _, i := range changed {
			if !slices.Contains(diff, diffLine{"-", before[i].text}) || !slices.Contains(diff, diffLine{"+", after[i].text}) {
				t.Fatalf("of %d edits, that of line %d is missing", edits, i)
			}
		}
	}
}
