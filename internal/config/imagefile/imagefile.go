// Package imagefile reads the files that --images takes: one --image value on each line, or Skaffold's build JSON.
package imagefile

import (
	"errors"
	"io"
	"strings"

	"github.com/runcue/runcue/internal/api/image"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/convert/document"
	"github.com/runcue/runcue/internal/diag"
)

// maxEntries limits the number of images in a file.
const maxEntries = 100_000

const skaffoldForm = `{"builds": [{"imageName": NAME, "tag": IMAGE}]}`

// Read parses a file. A file without any image is an error, since it usually means that the command that wrote it failed.
// The diagnostics never quote a line, because the wrong file may hold credentials.
func Read(name string, r io.Reader) (fleet.ImageFile, diag.List) {
	p := parser{file: fleet.ImageFile{Name: name}}
	var text string
	text, p.diags = document.ReadText(name, r)
	if start := strings.TrimSpace(text); strings.HasPrefix(start, "{") || strings.HasPrefix(start, "[") {
		p.parseSkaffold(text)
	} else {
		p.parseLines(text)
	}
	if len(p.file.Entries) == 0 && !p.diags.HasErrors() {
		p.fail(diag.Pos{File: name}, "there is no image in it; check the command that wrote it")
	}
	for i := range p.diags {
		p.diags[i].Rule = fleet.RuleImageFile
	}
	return p.file, p.diags
}

type parser struct {
	file  fleet.ImageFile
	diags diag.List
	// stopped is set once there are too many entries or errors to continue.
	stopped bool
}

func (p *parser) fail(pos diag.Pos, message string) {
	p.diags.Errorf(fleet.RuleImageFile, pos, "", "%s", message)
	p.stopped = len(p.diags) >= diag.MaxRepeats
}

func (p *parser) add(entry fleet.ImageEntry) {
	if len(p.file.Entries) == maxEntries {
		p.fail(entry.Pos, "the file has more than 100,000 images; remove those that the fleet does not use")
		p.stopped = true
		return
	}
	p.file.Entries = append(p.file.Entries, entry)
}

func (p *parser) parseLines(text string) {
	pos := diag.Pos{File: p.file.Name}
	for line := range strings.Lines(text) {
		pos.Line++
		line = strings.TrimSpace(line)
		if line == "" || strings.HasPrefix(line, "#") {
			continue
		}
		switch choice, err := fleet.ParseImageChoice(line); {
		case errors.Is(err, fleet.ErrImageIsFile):
			p.fail(pos, "this line names a file, not an image; give each file its own --images")
		case err != nil:
			p.fail(pos, "this line is not an image; "+err.Error())
		default:
			p.add(fleet.ImageEntry{ImageChoice: choice, Pos: pos})
		}
		if p.stopped {
			return
		}
	}
}

// parseSkaffold reads what "skaffold build --file-output" writes. The field "tag" holds the whole image reference.
func (p *parser) parseSkaffold(text string) {
	docs, diags := document.ReadJSON(p.file.Name, strings.NewReader(text))
	p.diags = append(p.diags, diags...)
	for _, doc := range docs {
		builds := doc.Get("builds")
		if !builds.Is(document.List) && !builds.Is(document.Null) {
			p.fail(doc.Pos, "this JSON is not Skaffold's build output, which has the form "+skaffoldForm)
			return
		}
		for _, build := range builds.Elements() {
			if p.parseBuild(build); p.stopped {
				return
			}
		}
	}
}

func (p *parser) parseBuild(build *document.Node) {
	switch tag := build.Get("tag"); {
	case !tag.Is(document.String):
		p.fail(build.Pos, `this build has no "tag" with an image; the form is `+skaffoldForm)
	case !image.IsValid(tag.Text):
		p.fail(tag.Pos, `"tag" is not an image of the form [HOST/]PATH[:TAG][@sha256:DIGEST]`)
	default:
		p.add(fleet.ImageEntry{ImageChoice: fleet.ImageChoice{Image: tag.Text}, Alias: build.Get("imageName").Scalar(), Pos: tag.Pos})
	}
}
