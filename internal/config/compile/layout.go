package compile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/build"
	cueerrors "cuelang.org/go/cue/errors"
	"cuelang.org/go/cue/parser"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/diag"
)

// isCUE reports whether CUE considers a file of this name for a package.
func isCUE(name string) bool { return filepath.Ext(name) == ".cue" && !isIgnored(name) }

func isIgnored(name string) bool { return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") }

// cueFiles returns the paths of a directory's CUE files.
func cueFiles(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	var names []string
	for _, entry := range entries {
		if !entry.IsDir() && isCUE(entry.Name()) {
			names = append(names, filepath.Join(dir, entry.Name()))
		}
	}
	return names, err
}

// list returns the directory's CUE files, and reports an error if there are none.
func (l *loader) list(dir string) []string {
	names, err := cueFiles(dir)
	if err != nil {
		l.unreadable(dir, err)
	} else if names == nil {
		l.diags.Errorf(checkLoad, diag.Pos{File: l.files.relative(dir)}, "",
			"no .cue files in this directory; pass the fleet's directory as an argument, or start a fleet with `runcue init`")
	}
	return names
}

// checkPackage is like checkFiles, but for the files of a directory.
// It also reports files with no package clause, because CUE would silently skip them and their resources.
func (l *loader) checkPackage(names []string) string {
	packageName, unnamed := l.checkFiles(names)
	for _, name := range unnamed {
		l.diags.Errorf(checkLeftOut, diag.Pos{File: l.files.relative(name), Line: 1, Column: 1}, "",
			"CUE leaves out a file with no package clause; start it with `package %s`", cmp.Or(packageName, "fleet"))
	}
	return packageName
}

// checkFiles checks that the files are readable and belong to one package.
// It returns the package's name, and the files that have no package clause.
func (l *loader) checkFiles(names []string) (packageName string, unnamed []string) {
	var first *ast.File
	for _, name := range names {
		file := l.head(name)
		switch {
		case file == nil:
		case file.PackageName() == "" || file.PackageName() == "_":
			if !slices.ContainsFunc(file.Decls, isIgnoreAttribute) {
				unnamed = append(unnamed, name)
			}
		case first == nil:
			first, packageName = file, file.PackageName()
		case file.PackageName() != packageName:
			l.diags.Errorf(checkLoad, l.files.pos(file.Decls[len(file.Decls)-1].Pos()), "",
				"package %s differs from package %s in %s; a fleet is one package, so rename it or move the file",
				file.PackageName(), packageName, l.files.relative(first.Filename))
		}
	}
	return packageName, unnamed
}

func isIgnoreAttribute(decl ast.Decl) bool {
	attribute, ok := decl.(*ast.Attribute)
	return ok && attribute.Name() == "ignore"
}

// head parses a file up to its package clause, or reports why it cannot.
func (l *loader) head(name string) *ast.File {
	content, err := readFile(name)
	if err != nil {
		l.unreadable(name, err)
		return nil
	}
	if isUTF16(content) {
		l.diags.Errorf(checkLoad, diag.Pos{File: l.files.relative(name), Line: 1, Column: 1}, "", "the file is UTF-16; save it as UTF-8")
		return nil
	}
	file, err := parser.ParseFile(name, content, parser.PackageClauseOnly)
	if err != nil {
		l.syntaxError(err)
		return nil
	}
	return file
}

// isUTF16 reports whether content starts with a UTF-16 byte order mark or a UTF-16 ASCII character.
func isUTF16(content []byte) bool {
	return bytes.HasPrefix(content, []byte{0xFF, 0xFE}) || bytes.HasPrefix(content, []byte{0xFE, 0xFF}) ||
		len(content) > 1 && (content[0] == 0) != (content[1] == 0)
}

// syntaxError reports the first syntax error in a file. Later errors are usually caused by the first.
func (l *loader) syntaxError(err error) {
	first := cueerrors.Errors(err)[0]
	// Remove the literal that the parser quotes in its message, because it may be a credential.
	message := quotedLiteral.ReplaceAllString(oneLine(first.Error()), "$1")
	at := first.Position()
	message = cmp.Or(l.files.habitHint(at), l.files.labelHint(at), message+l.files.hyphenHint(at)+languageHint(message))
	l.diags.Errorf(checkSyntax, l.files.pos(at), "", "%s", message)
}

var quotedLiteral = regexp.MustCompile(`('STRING') .*| #*".*`)

// parseError returns the file's syntax errors, if it can be read.
func parseError(name string) error {
	content, err := readFile(name)
	if err == nil {
		_, err = parseInModule(name, content)
		return err
	}
	return nil
}

// checkSuffixes warns about each _test.cue or _tool.cue file that declares resources, because CUE does not load such files.
func (l *loader) checkSuffixes(names []string) {
	for _, name := range names {
		if !strings.HasSuffix(name, "_test.cue") && !strings.HasSuffix(name, "_tool.cue") {
			continue
		}
		content, _ := readFile(name) // an unreadable or invalid file is skipped below
		file, _ := parseInModule(name, content)
		if file == nil || slices.ContainsFunc(file.Decls, isIgnoreAttribute) {
			continue
		}
		for _, decl := range file.Decls {
			if k := declaredKind(decl); k != nil {
				l.diags.Warnf(checkLeftOut, l.files.pos(decl.Pos()), "",
					"CUE leaves out a file whose name ends in _test.cue or _tool.cue, and these %ss with it; rename the file", k.Noun)
				break
			}
		}
	}
}

// declaredKind returns the kind whose collection a top-level declaration adds to, or nil.
func declaredKind(decl ast.Decl) *kind.Kind {
	field, ok := decl.(*ast.Field)
	if !ok {
		return nil
	}
	name, _, _ := ast.LabelName(field.Label)
	return deployedKind(name)
}

// maxDepth limits the search of subdirectories, which may contain a whole repository.
const maxDepth = 3

// checkSubdirectories warns of each subdirectory that looks like part of the fleet but is not.
func (l *loader) checkSubdirectories(dir string, instance *build.Instance) {
	done := map[string]bool{dir: true}
	for _, imported := range instance.Dependencies() {
		done[imported.Dir] = true
	}
	// Ignore errors, because an unreadable directory cannot be part of the fleet.
	_ = fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, _ error) error {
		name := filepath.Join(dir, path)
		switch {
		case path == ".":
		case entry.IsDir():
			if isIgnored(entry.Name()) || entry.Name() == "cue.mod" || entry.Name() == "node_modules" || strings.Count(path, "/") >= maxDepth {
				return fs.SkipDir
			}
		case isCUE(entry.Name()) && !done[filepath.Dir(name)]:
			if file := packageClause(name); file != nil && file.PackageName() == instance.PkgName {
				done[filepath.Dir(name)] = true
				l.diags.Warnf(checkSubdirectory, l.files.pos(file.Decls[len(file.Decls)-1].Pos()), "",
					"this file is in package %s but is not read, as CUE does not look in subdirectories; "+
						"move it up, or import it under another package name", instance.PkgName)
			}
		}
		return nil
	})
}

// packageClause parses a file up to its package clause. It returns nil if the file cannot be read.
func packageClause(name string) *ast.File {
	content, err := readFile(name)
	if err != nil {
		return nil
	}
	file, _ := parser.ParseFile(name, content, parser.PackageClauseOnly)
	return file
}

// checkTags warns where an imported package declares a tag that is set, since
// CUE injects tags into the root package only.
func (l *loader) checkTags(instance *build.Instance, tags []string) {
	if len(tags) == 0 {
		return
	}
	for _, imported := range instance.Dependencies() {
		for _, file := range imported.Files {
			ast.Walk(file, func(n ast.Node) bool {
				if attribute, ok := n.(*ast.Attribute); ok && slices.ContainsFunc(tags, func(tag string) bool { return receives(attribute, tag) }) {
					l.diags.Warnf(checkTag, l.files.pos(n.Pos()), "",
						"-t does not reach an imported package, so this field ignores it; declare the tag in the fleet's own package and pass the value in")
				}
				return true
			}, nil)
		}
	}
}

// receives reports whether an attribute such as @tag(stage,short=dev|prod) is
// set by a tag such as "stage=dev" or "dev".
func receives(attribute *ast.Attribute, tag string) bool {
	name, body := attribute.Split()
	if name != "tag" {
		return false
	}
	options := strings.Split(strings.ReplaceAll(body, " ", ""), ",")
	if key, _, hasValue := strings.Cut(tag, "="); hasValue {
		return key == options[0]
	}
	return slices.ContainsFunc(options, func(option string) bool {
		shorthands, ok := strings.CutPrefix(option, "short=")
		return ok && slices.Contains(strings.Split(shorthands, "|"), tag)
	})
}

// PackageName returns the name of the user's package in dir. It returns "" if dir does not exist or has no user-written CUE files.
func PackageName(dir string) (string, error) {
	l := loader{files: newFiles()}
	names, err := cueFiles(l.files.absolute(dir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	name := l.checkPackage(slices.DeleteFunc(names, IsSavedPrelude))
	if len(l.diags) > 0 {
		return "", fmt.Errorf("%s: %s", l.diags[0].Pos, l.diags[0].Message)
	}
	return name, nil
}
