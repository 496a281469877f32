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

// list returns the directory's CUE files, of which there must be some.
func (l *loader) list(dir string) []string {
	names, err := cueFiles(dir)
	if err != nil {
		l.unreadable(dir, err)
	} else if names == nil {
		l.diags.Errorf(checkLoad, diag.Pos{File: l.files.relative(dir)}, "", "no .cue files in this directory; `runcue init` starts a fleet")
	}
	return names
}

// checkFiles makes sure that the files are readable text of one package, whose
// name it returns. CUE would pass over a file with no package clause, and its
// services with it.
func (l *loader) checkFiles(names []string, needClause bool) (packageName string) {
	var first *ast.File
	var unnamed []string
	for _, name := range names {
		switch file := l.head(name); {
		case file == nil:
		case file.PackageName() == "" || file.PackageName() == "_":
			if !slices.ContainsFunc(file.Decls, isIgnoreAttribute) {
				unnamed = append(unnamed, name)
			}
		case first == nil:
			first, packageName = file, file.PackageName()
		case file.PackageName() != first.PackageName():
			l.diags.Errorf(checkLoad, l.files.pos(file.Decls[len(file.Decls)-1].Pos()), "",
				"package %s differs from package %s in %s; a fleet is one package, so rename it or move the file",
				file.PackageName(), first.PackageName(), l.files.relative(first.Filename))
		}
	}
	if !needClause {
		return packageName
	}
	for _, name := range unnamed {
		l.diags.Errorf(checkLeftOut, diag.Pos{File: l.files.relative(name), Line: 1, Column: 1}, "",
			"CUE leaves out a file with no package clause; start it with `package %s`", cmp.Or(packageName, "fleet"))
	}
	return packageName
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

// isUTF16 looks for a byte order mark, or the zero half of a first ASCII character.
func isUTF16(content []byte) bool {
	return bytes.HasPrefix(content, []byte{0xFF, 0xFE}) || bytes.HasPrefix(content, []byte{0xFE, 0xFF}) ||
		len(content) > 1 && (content[0] == 0) != (content[1] == 0)
}

// syntaxError reports the first error of a file. The rest mostly follow from it.
func (l *loader) syntaxError(err error) {
	first := cueerrors.Errors(err)[0]
	// The parser quotes the literal that it stumbled on, which may be a credential.
	message := quotedLiteral.ReplaceAllString(oneLine(first.Error()), "$1")
	at := first.Position()
	l.diags.Errorf(checkSyntax, l.files.pos(at), "", "%s", cmp.Or(l.files.labelHint(at), message+l.files.hyphenHint(at)))
}

var quotedLiteral = regexp.MustCompile(`('STRING') .*| #*".*`)

// checkSyntax reports the files that do not parse, and whether there were any.
// The loader stops at the first and wraps it in its own words.
func (l *loader) checkSyntax(names []string) bool {
	before := len(l.diags)
	for _, name := range names {
		content, err := readFile(name)
		if err != nil {
			continue
		}
		if _, err := parser.ParseFile(name, content); err != nil {
			l.syntaxError(err)
		}
	}
	return len(l.diags) > before
}

// checkSuffixes warns of each file that declares services under a name that CUE
// keeps for tests and tools, and so does not read.
func (l *loader) checkSuffixes(names []string) {
	for _, name := range names {
		if !strings.HasSuffix(name, "_test.cue") && !strings.HasSuffix(name, "_tool.cue") {
			continue
		}
		content, _ := readFile(name) // what cannot be read or parsed declares nothing
		file, _ := parser.ParseFile(name, content)
		if file == nil || slices.ContainsFunc(file.Decls, isIgnoreAttribute) {
			continue
		}
		if i := slices.IndexFunc(file.Decls, declaresServices); i >= 0 {
			l.diags.Warnf(checkLeftOut, l.files.pos(file.Decls[i].Pos()), "",
				"CUE leaves out a file whose name ends in _test.cue or _tool.cue, and these services with it; rename the file")
		}
	}
}

func declaresServices(decl ast.Decl) bool {
	field, ok := decl.(*ast.Field)
	if !ok {
		return false
	}
	name, _, _ := ast.LabelName(field.Label)
	return name == "services"
}

// maxDepth bounds the search for subdirectories, which may be a whole repository.
const maxDepth = 3

// checkSubdirectories warns of each subdirectory that looks like part of the fleet but is not.
func (l *loader) checkSubdirectories(dir string, instance *build.Instance) {
	done := map[string]bool{dir: true}
	for _, imported := range instance.Dependencies() {
		done[imported.Dir] = true
	}
	// What cannot be read is no part of the fleet, so errors do not count.
	_ = fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, _ error) error {
		name := filepath.Join(dir, path)
		switch {
		case path == ".":
		case entry.IsDir():
			if isIgnored(entry.Name()) || entry.Name() == "cue.mod" || entry.Name() == "node_modules" || strings.Count(path, "/") >= maxDepth {
				return fs.SkipDir
			}
		case isCUE(entry.Name()) && !done[filepath.Dir(name)]:
			if file, _ := parser.ParseFile(name, nil, parser.PackageClauseOnly); file != nil && file.PackageName() == instance.PkgName {
				done[filepath.Dir(name)] = true
				l.diags.Warnf(checkSubdirectory, l.files.pos(file.Decls[len(file.Decls)-1].Pos()), "",
					"this file is in package %s but is not read, as CUE does not look in subdirectories; move it up, or import it under another package name",
					instance.PkgName)
			}
		}
		return nil
	})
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

// PackageName returns the name of the user's package in a directory, or "" if
// the directory has no CUE of the user's or does not exist.
func PackageName(dir string) (string, error) {
	l := loader{files: newFiles()}
	names, err := cueFiles(l.files.absolute(dir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	name := l.checkFiles(slices.DeleteFunc(names, IsSavedPrelude), true)
	if len(l.diags) > 0 {
		return "", fmt.Errorf("%s: %s", l.diags[0].Pos, l.diags[0].Message)
	}
	return name, nil
}
