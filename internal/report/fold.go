package report

import (
	"fmt"
	"html"
	"math"
	"slices"
	"strings"

	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/diag"
)

// A fold is a collapsible <details> section of a pull request comment. It shows the changes of one group.
type fold struct {
	steps   []*plan.Step
	summary string
	// members describes each step, if there are several.
	members []string
	// changes has the text of each change, ending in a newline.
	changes []string
}

func foldsOf(all []*group, labels labeler) []fold {
	var folds []fold
	for _, g := range all {
		if len(g.changes) > 0 {
			folds = append(folds, newFold(g, labels))
		}
	}
	return folds
}

func newFold(g *group, labels labeler) fold {
	f := fold{steps: g.steps}
	for _, lines := range g.changes {
		f.changes = append(f.changes, strings.Join(lines, "\n")+"\n")
	}
	var keys []string
	for _, step := range g.steps {
		f.summary = step.Key + labels.keySuffix(step) + ": " + effect(step)
		keys = append(keys, step.Key)
		if len(g.steps) > 1 {
			f.members = append(f.members, code(f.summary))
		}
	}
	if len(g.steps) > 1 {
		f.summary = fmt.Sprintf("the same in %d %ss: %s", len(keys), g.steps[0].ID.Kind.Noun, diag.Abridge(keys, 5))
	}
	return f
}

// within renders the fold in about room bytes, and returns the number of changes that did not fit. It never shows part of a change.
func (f fold) within(room int) (text string, omitted int) {
	var b, shown strings.Builder
	fmt.Fprintf(&b, "<details><summary><code>%s</code></summary>\n\n", html.EscapeString(Plain(f.summary)))
	if len(f.members) > 0 {
		fmt.Fprintf(&b, "%s\n\n", listWithin(f.members, max(room/2, room-len(strings.Join(f.changes, ""))-b.Len())))
	}
	var paths []string
	for i, change := range f.changes {
		if b.Len()+shown.Len()+len(change) > room {
			paths = append(paths, code(f.steps[0].Changes[i].Path))
		} else {
			shown.WriteString(change)
		}
	}
	if shown.Len() > 0 {
		fmt.Fprintf(&b, "%s\n", fenced("diff", shown.String()))
	}
	if len(paths) > 0 {
		fmt.Fprintf(&b, "Not shown: %s, to %s.\n\n", counted(len(paths), "change"), listWithin(paths, cutFoldRoom/2))
	}
	return b.String() + "</details>\n", len(paths)
}

// cutFoldRoom is the number of bytes reserved in each fold for its closing lines and its list of omitted paths.
const cutFoldRoom = 800

// fillFolds appends as much of the folds as fits in a comment of upTo bytes. It then lists the resources whose changes were omitted.
func (c *comment) fillFolds(folds []fold, upTo int) {
	const smallestShare = 2000
	sizes := make([]int, len(folds))
	for i, f := range folds {
		text, _ := f.within(math.MaxInt)
		sizes[i] = len(text)
	}
	share := max(fairShare(sizes, upTo-noteRoom-c.Len())-cutFoldRoom, smallestShare)

	var missing omissions
	for _, f := range folds {
		text, omitted := f.within(share)
		if c.Len()+len(text) > upTo-noteRoom {
			text, omitted = "", len(f.changes)
		}
		c.WriteString(text)
		for _, step := range f.steps {
			missing.add(step.Key, omitted)
		}
	}
	c.WriteString(missing.note("change"))
}

// fairShare returns the size to which the largest items must be cut so that all items fit in room.
func fairShare(sizes []int, room int) int {
	for i, size := range slices.Sorted(slices.Values(sizes)) {
		if share := room / (len(sizes) - i); size > share {
			return share
		}
		room -= size
	}
	return math.MaxInt
}
