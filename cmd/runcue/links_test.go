package main

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var fencedBlock = regexp.MustCompile("(?ms)^ *```.*?^ *```")

// allOf returns the first capture group of each match.
func allOf(pattern, text string) []string {
	var groups []string
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		groups = append(groups, match[1])
	}
	return groups
}

// anchorsOf returns the anchors that GitHub gives the headings of a page.
func anchorsOf(page string) []string {
	var anchors []string
	for _, heading := range allOf(`(?m)^#+ (.*)$`, fencedBlock.ReplaceAllString(page, "")) {
		words := regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading), "")
		anchors = append(anchors, strings.ReplaceAll(words, " ", "-"))
	}
	return anchors
}

func manualPages() []string {
	reference, _ := fs.Glob(os.DirFS(root), "docs/*.md") // the patterns are well formed
	inFolders, _ := fs.Glob(os.DirFS(root), "docs/*/*.md")
	return slices.Concat(reference, inFolders)
}

func TestLinksLeadSomewhere(t *testing.T) {
	for _, page := range append(manualPages(), "README.md", "CHANGELOG.md", "CONTRIBUTING.md") {
		for _, link := range allOf(`\]\(([^):]+)\)`, fencedBlock.ReplaceAllString(readDoc(t, page), "")) {
			file, anchor, _ := strings.Cut(link, "#")
			target := page
			if file != "" {
				target = path.Join(path.Dir(page), file)
			}
			if _, err := os.Stat(filepath.Join(root, target)); err != nil {
				t.Errorf("%s links to %s, which does not exist", page, link)
			} else if anchor != "" && !slices.Contains(anchorsOf(readDoc(t, target)), anchor) {
				t.Errorf("%s links to %s, but that page has no such heading", page, link)
			}
		}
	}
}

func TestReadmeListsEveryPage(t *testing.T) {
	readme := readDoc(t, "README.md")
	for _, page := range manualPages() {
		if !strings.Contains(readme, "("+page+")") {
			t.Errorf("the README has no link to %s", page)
		}
	}
}
