package report

import (
	"cmp"
	"encoding/json"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/runcue/runcue/internal/diag"
)

// A Tool describes the program that wrote a SARIF log.
type Tool struct {
	Version string
	// Summary returns a one-sentence description of a rule, or "".
	Summary func(rule string) string
}

// The part of SARIF 2.1.0 that runcue writes.
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver sarifDriver `json:"driver"`
		} `json:"tool"`
		ColumnKind string        `json:"columnKind"`
		Results    []sarifResult `json:"results"`
	}
	sarifDriver struct {
		Name    string      `json:"name"`
		Version string      `json:"version"`
		Rules   []sarifRule `json:"rules,omitempty"`
	}
	sarifRule struct {
		ID               string    `json:"id"`
		ShortDescription sarifText `json:"shortDescription,omitzero"`
	}
	sarifResult struct {
		RuleID    string          `json:"ruleId,omitempty"`
		Level     diag.Severity   `json:"level"`
		Message   sarifText       `json:"message"`
		Locations []sarifLocation `json:"locations,omitempty"`
	}
	sarifText struct {
		Text string `json:"text"`
	}
	sarifLocation struct {
		Physical struct {
			Artifact struct {
				URI string `json:"uri"`
			} `json:"artifactLocation"`
			Region struct {
				Line   int `json:"startLine"`
				Column int `json:"startColumn,omitempty"`
			} `json:"region,omitzero"`
		} `json:"physicalLocation"`
	}
)

// maxResults is the largest number of results that GitHub accepts in one SARIF run.
const maxResults = 25_000

// ForCodeScanning adjusts diagnostics to meet the requirements of GitHub code scanning.
// GitHub rejects a whole log if it has too many results or if a result has no file, and it hides results that have no line.
// Diagnostics without a file are assigned to the first of the fleet's paths.
func ForCodeScanning(list diag.List, paths []string) diag.List {
	list = slices.Clone(list)
	if len(list) > maxResults {
		order := []diag.Severity{diag.Error, diag.Warning, diag.Note}
		slices.SortStableFunc(list, func(a, b diag.Diagnostic) int {
			return slices.Index(order, a.Severity) - slices.Index(order, b.Severity)
		})
		list = list[:maxResults]
	}
	fleet := cmp.Or(cmp.Or(paths...), ".")
	for i, d := range list {
		if d.File == "" || d.Line == 0 {
			list[i].Pos = diag.Pos{File: fileFor(cmp.Or(d.File, fleet)), Line: 1}
		}
	}
	return list
}

// fileFor returns the first CUE file in path, if path is a directory that has one. Otherwise it returns path.
func fileFor(path string) string {
	entries, _ := os.ReadDir(path) // fails harmlessly if path is a file or is missing
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".cue" && !entry.IsDir() {
			return filepath.Join(path, entry.Name())
		}
	}
	return filepath.Clean(path)
}

// SARIF writes the diagnostics as a SARIF 2.1.0 log. root has the same meaning as in Annotations.
func SARIF(w io.Writer, list diag.List, root string, tool Tool) error {
	run := sarifRun{ColumnKind: "unicodeCodePoints", Results: []sarifResult{}}
	driver := sarifDriver{Name: "runcue", Version: tool.Version}
	described := map[string]bool{"": true}
	files := sources{}
	for _, d := range list {
		if !described[d.Rule] {
			described[d.Rule] = true
			driver.Rules = append(driver.Rules, sarifRule{d.Rule, sarifText{tool.Summary(d.Rule)}})
		}
		// SARIF reads [text](target) in a message as a link.
		text := strings.ReplaceAll(withService(d), "](", `\](`)
		result := sarifResult{RuleID: d.Rule, Level: d.Severity, Message: sarifText{text}}
		if d.File != "" {
			result.Locations = []sarifLocation{sarifLocate(d.Pos, root, files)}
		}
		run.Results = append(run.Results, result)
	}
	run.Tool.Driver = driver

	e := json.NewEncoder(w)
	e.SetIndent("", "  ")
	return e.Encode(sarifLog{"https://json.schemastore.org/sarif-2.1.0.json", "2.1.0", []sarifRun{run}})
}

func sarifLocate(pos diag.Pos, root string, files sources) sarifLocation {
	uri := url.URL{Path: relativeTo(root, pos.File)}
	if filepath.IsAbs(uri.Path) {
		uri.Scheme, uri.Path = "file", "/"+strings.TrimPrefix(uri.Path, "/")
	}
	if line, ok := files.line(pos); ok && pos.Column <= len(line) { // convert the column from bytes to code points
		pos.Column = utf8.RuneCountInString(line[:pos.Column-1]) + 1
	}
	var l sarifLocation
	l.Physical.Artifact.URI = uri.String()
	l.Physical.Region.Line, l.Physical.Region.Column = pos.Line, pos.Column
	return l
}
