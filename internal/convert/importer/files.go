package importer

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"cuelang.org/go/cue/format"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/convert/document"
)

// fleetName is the name of the package, and of the file with the top-level fields.
const fleetName = "fleet"

var notInFileName = regexp.MustCompile(`[^a-z0-9]+`)

// A File is a name, without a directory, and its content.
type File struct {
	Name string
	Data []byte
}

// Files returns the package as one file for the fleet and one for each resource.
func (f *Fleet) Files() ([]File, error) {
	data, err := formatFile(f.preamble()...)
	if err != nil {
		return nil, err
	}
	files := []File{{fleetName + ".cue", data}}
	taken := map[string]bool{fleetName: true}
	for _, s := range f.resources {
		// Normalize the name. CUE skips files such as _x.cue and x_test.cue, and some file systems ignore case.
		stem := strings.Trim(notInFileName.ReplaceAllString(strings.ToLower(s.key), "-"), "-")
		stem = unique(cmp.Or(stem, keySuffixes[s.Kind]), func(stem string) bool { return taken[stem] })
		taken[stem] = true
		data, err := formatFile(f.declaration(s))
		if err != nil {
			return nil, err
		}
		files = append(files, File{stem + ".cue", data})
	}
	return files, nil
}

// Single returns the package as one file.
func (f *Fleet) Single() ([]byte, error) {
	blocks := f.preamble()
	for _, s := range f.resources {
		blocks = append(blocks, f.declaration(s))
	}
	return formatFile(blocks...)
}

func (f *Fleet) preamble() []string {
	blocks := []string{strings.Join(printer{links: &links{}}.fields(f.header), "\n")}
	for _, k := range kind.All {
		if shared := f.defaults[k]; shared != nil {
			blocks = append(blocks, "// What every "+k.Noun+" has, unless it says otherwise.\n"+
				printer{links: f.links, overridable: true}.field(k.Collection+": [string]", shared))
		}
	}
	return blocks
}

func (f *Fleet) declaration(s *resource) string {
	all := &document.Node{Kind: document.Map, Fields: slices.Concat(s.own.Fields, s.body.Fields)}
	return printer{links: f.links}.field(s.Kind.Collection+": "+label(s.key), all)
}

func formatFile(blocks ...string) ([]byte, error) {
	data, err := format.Source([]byte("package " + fleetName + "\n\n" + strings.Join(blocks, "\n\n") + "\n"))
	if err != nil {
		return nil, fmt.Errorf("formatting the CUE: %w", err)
	}
	return data, nil
}

// unique returns the name, with a number after it if it is taken.
func unique(name string, taken func(string) bool) string {
	candidate := name
	for i := 2; taken(candidate); i++ {
		candidate = name + "-" + strconv.Itoa(i)
	}
	return candidate
}
