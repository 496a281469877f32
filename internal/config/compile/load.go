package compile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	cueerrors "cuelang.org/go/cue/errors"
	"cuelang.org/go/cue/load"

	"github.com/runcue/runcue/internal/diag"
)

// Load parses the package at the paths. The paths are one directory or a list of .cue files, plus any JSON or YAML files.
// With no paths, Load uses the working directory. The Source is nil if there is an error.
func Load(paths []string, opts Options) (source *Source, diags diag.List) {
	if len(paths) == 0 {
		paths = []string{"."}
	}
	opts.guard(&diags, func() {
		l := loader{files: newFiles()}
		source = l.load(paths, opts)
		diags = l.diags
	})
	if diags.HasErrors() {
		source = nil
	}
	return source, diags.Sorted()
}

type loader struct {
	files *files
	diags diag.List
}

func (l *loader) load(paths []string, opts Options) *Source {
	paths, dataPaths := splitPaths(paths)
	data := append(l.readMerged(dataPaths), l.readNamed(opts.Data)...)
	dir, names := l.resolve(paths)
	if l.diags.HasErrors() {
		return nil
	}
	isDir := names == nil
	args := names
	var packageName string
	if isDir {
		args = []string{"."}
		names = l.list(dir)
	}
	limits := newBudget(l.files)
	limits.addRoot(dir, names, isDir)
	if limits.exceeded != nil {
		l.diags = append(l.diags, limits.exceeded...)
		return nil
	}
	if isDir {
		packageName = l.checkPackage(names)
	} else {
		packageName, _ = l.checkFiles(names) // a file named on the command line needs no package clause
	}
	if l.diags.HasErrors() {
		return nil
	}

	config := &load.Config{Dir: dir, Tags: opts.Tags, Overlay: overlay(limits.module, dir, packageName), ParseFile: limits.parse}
	instance := load.Instances(args, config)[0]
	if limits.exceeded != nil {
		l.diags = append(l.diags, limits.exceeded...)
		return nil
	}
	if instance.Err != nil {
		l.checkTags(instance, opts.Tags)
		l.report(instance.Err, names, paths[0])
		return nil
	}
	l.files.setPackage(instance)
	l.checkTags(instance, opts.Tags)
	if isDir {
		l.checkSuffixes(names)
		l.checkSubdirectories(dir, instance)
	}
	source := &Source{
		opts: opts, path: paths[0], instance: instance, files: l.files,
		schema: importedSchema(instance), disallowed: map[diag.Diagnostic]disallowedField{},
	}
	if source.schema != nil {
		source.shortcut = findShortcut(instance.Files)
	}
	l.addData(source, data)
	return source
}

// resolve returns the absolute directory to load from and, if the paths name
// files, their absolute names.
func (l *loader) resolve(paths []string) (dir string, names []string) {
	for _, path := range paths {
		absolute := l.files.absolute(path)
		info, err := os.Stat(absolute)
		switch {
		case err != nil:
			l.unreadable(absolute, err)
		case info.IsDir() && len(paths) == 1:
			return absolute, nil
		case info.IsDir():
			l.diags.Errorf(checkLoad, diag.Pos{File: path}, "", "a fleet is one package: give one directory, or only .cue files")
		case IsDataFile(path):
			l.diags.Errorf(checkLoad, diag.Pos{File: path}, "",
				"not a .cue file; `runcue import` turns it into CUE, or name a fleet beside it to merge the two, as in `. %s`", path)
		case filepath.Ext(path) != ".cue":
			l.diags.Errorf(checkLoad, diag.Pos{File: path}, "", "not a .cue, .json, .yaml or .yml file; rename it, or pass it with --data NAME=FILE")
		default:
			dir = filepath.Dir(absolute)
			names = append(names, absolute)
		}
	}
	return dir, names
}

func (l *loader) unreadable(name string, err error) {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	l.diags.Errorf(checkLoad, diag.Pos{File: l.files.relative(name)}, "", "cannot read: %v", err)
}

// report adds the loader's errors to the diagnostics. An error without a position is reported at path.
func (l *loader) report(err error, names []string, path string) {
	for _, name := range names { // parse again, because the loader stops at the first syntax error and rewords it
		if err := parseError(name); err != nil {
			l.syntaxError(err)
		}
	}
	if l.diags.HasErrors() {
		return
	}
	for _, e := range cueerrors.Errors(err) {
		pos, message := diag.Pos{File: path}, render(e, "")
		if at := userPositions(e); len(at) > 0 {
			if err := parseError(at[0].Filename()); err != nil { // in an imported package
				l.syntaxError(err)
				continue
			}
			pos = l.files.pos(at[0])
		}
		if strings.HasPrefix(message, "no tag for") || strings.HasSuffix(message, "not used in any file") {
			message += "; declare it in the fleet's own package, as in `_stage: string @tag(stage)`"
		}
		l.diags.Errorf(checkLoad, pos, "", "%s", message+languageHint(message))
	}
}
