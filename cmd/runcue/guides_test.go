package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/runcue/runcue/internal/testing/scripttest"
)

// TestGuides runs the README and each guide as a script, against the emulator. It reads these parts of a page, in order:
//
//   - A block of CUE, JSON or YAML is a file. The comment <!-- file: NAME --> names the next one, which may replace an earlier one.
//   - In a console block, each "$ " line is run by sh. The lines below it must be in its output, in order, where ... is any text.
//   - The comment <!-- exits: N --> sets the next command's exit code, and <!-- test: LINE --> is a line of the script.
func TestGuides(t *testing.T) {
	pages, _ := filepath.Glob(filepath.Join(root, "docs", "guides", "*.md")) // the pattern is well formed
	pages = append(pages, filepath.Join(root, "README.md"), filepath.Join(root, "docs", "getting-started.md"))
	p := scripttest.Params(t, root)
	p.Dir = t.TempDir()
	for _, page := range pages {
		name, _ := filepath.Rel(root, page)
		script := scriptOf(readDoc(t, name))
		if err := os.WriteFile(filepath.Join(p.Dir, strings.TrimSuffix(filepath.Base(page), ".md")+".txtar"), script, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	testscript.Run(t, p)
}

var guideParts = regexp.MustCompile("(?ms)^```(cue|json|yaml|console)\n(.*?)^```|<!-- (file|exits|test): (.*?) -->")

// A guideScript builds a test script from a page of the docs.
type guideScript struct {
	txtar.Archive
	// These are set by HTML comments, and apply to the next block or command.
	fileName, exitCode string
}

func scriptOf(page string) []byte {
	s := &guideScript{exitCode: "0"}
	s.addLine("[!exec:sh] skip")
	s.addLine("emulator start")
	for _, part := range guideParts.FindAllStringSubmatch(page, -1) {
		switch language, block, comment, value := part[1], part[2], part[3], part[4]; {
		case comment == "file":
			s.fileName = value
		case comment == "exits":
			s.exitCode = value
		case comment == "test":
			s.addLine(value)
		case language == "console":
			for _, command := range strings.Split("\n"+block, "\n$ ")[1:] {
				s.addCommand(command)
			}
		default:
			s.addFile(language, block)
		}
	}
	return txtar.Format(&s.Archive)
}

func (s *guideScript) addLine(line string) { s.Comment = append(s.Comment, line+"\n"...) }

func (s *guideScript) addFile(language, text string) {
	if s.fileName == "" {
		s.fileName = fmt.Sprintf("part%d.%s", len(s.Files), language)
	}
	source := fmt.Sprintf(".blocks/%d", len(s.Files))
	s.Files = append(s.Files, txtar.File{Name: source, Data: []byte(text)})
	s.addLine("mkdir " + filepath.Dir(s.fileName))
	s.addLine("cp $WORK/" + source + " " + s.fileName)
	s.fileName = ""
}

// addCommand takes a command's line and the lines of output below it.
func (s *guideScript) addCommand(text string) {
	quote := func(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
	command, output, _ := strings.Cut(text, "\n")
	if dir, ok := strings.CutPrefix(command, "cd "); ok {
		s.addLine("cd " + dir)
		return
	}
	s.addLine("exits " + s.exitCode + " sh -c " + quote("exec 2>&1; "+command))
	s.exitCode = "0"
	var lines []string
	for line := range strings.Lines(output) {
		if line := strings.TrimSuffix(line, "\n"); line != "" && line != "..." {
			lines = append(lines, "^"+strings.ReplaceAll(regexp.QuoteMeta(line), `\.\.\.`, ".*")+"$")
		}
	}
	if len(lines) > 0 {
		s.addLine("stdout " + quote(strings.Join(lines, "(?s:.*)")))
	}
}
