// Package scaffold prepares a directory for use with runcue, the standard cue tool and editors.
// It never overwrites a file that the user wrote.
package scaffold

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/runcue/runcue/internal/config/compile"
	"github.com/runcue/runcue/schema"
)

// An Outcome is what happened to a file.
type Outcome string

// The outcomes. The values are printed as they are.
const (
	Created   Outcome = "created"
	Updated   Outcome = "updated"
	Unchanged Outcome = "unchanged"
)

// A File is a file that runcue creates or keeps up to date.
type File struct {
	Name    string
	Outcome Outcome
}

//go:embed starter.cue
var starter []byte

const starterPackage = "fleet"

// Write writes a module file, the schema and the prelude for dir, and a starter fleet if dir has no CUE yet.
// It returns the files that it has processed, even if it then fails.
func Write(dir string) ([]File, error) {
	contents, err := wanted(dir)
	if err != nil {
		return nil, err
	}
	var files []File
	for _, name := range slices.Sorted(maps.Keys(contents)) {
		outcome, err := write(name, contents[name])
		if err != nil {
			return files, err
		}
		files = append(files, File{name, outcome})
	}
	return files, nil
}

// wanted returns the files to write, by name.
func wanted(dir string) (map[string][]byte, error) {
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	module := compile.FindModule(absolute)
	up, err := filepath.Rel(absolute, module.Root)
	if err != nil {
		return nil, err
	}
	contents := map[string][]byte{}
	for name, content := range module.SchemaFiles() {
		contents[filepath.Join(dir, up, name)] = content
	}
	if !module.Declared {
		contents[filepath.Join(dir, up, "cue.mod", "module.cue")] = []byte(compile.ModuleFile)
	}

	name, err := compile.PackageName(dir)
	if err != nil {
		return nil, err
	}
	if name == "" {
		name = starterPackage
		first := filepath.Join(dir, "fleet.cue")
		if _, err := os.Lstat(first); err != nil { // the file may exist with an @ignore attribute
			contents[first] = starter
		}
	}

	saved := filepath.Join(dir, compile.PreludeFile)
	if _, err := os.Lstat(saved); err == nil && !compile.IsSavedPrelude(saved) {
		return nil, fmt.Errorf("%s is not one that runcue wrote; rename it and run init again", saved)
	}
	contents[saved], err = module.Format(fmt.Sprintf(savedPrelude, compile.GeneratedHeader, name, schema.ImportPath, compile.Prelude()))
	return contents, err
}

const savedPrelude = `%s

// This file gives cue and editors the schema and #url. runcue itself passes
// over it, so anything that is added here has no effect on a deploy.

package %s

import %q
%s
services: [string]: schema.#Service
jobs?: [string]: schema.#Job
workerPools?: [string]: schema.#WorkerPool
`

func write(name string, content []byte) (Outcome, error) {
	outcome := Updated
	switch same, err := hasContent(name, content); {
	case errors.Is(err, fs.ErrNotExist):
		outcome = Created
	case err != nil:
		return "", err
	case same:
		return Unchanged, nil
	}
	if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return "", err
	}
	return outcome, os.WriteFile(name, content, 0o666)
}

// hasContent reports whether the file has the given content. It compares sizes first, to avoid reading a huge file.
func hasContent(name string, content []byte) (bool, error) {
	info, err := os.Stat(name)
	if err != nil || info.Size() != int64(len(content)) {
		return false, err
	}
	old, err := os.ReadFile(name)
	return bytes.Equal(old, content), err
}
