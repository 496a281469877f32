package compile

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/build"

	"github.com/runcue/runcue/internal/convert/document"
	"github.com/runcue/runcue/internal/diag"
)

// A dataFile is a JSON, YAML or .env file that becomes part of the package.
type dataFile struct {
	filename string // absolute
	field    string // the hidden field that --data fills, or "" for a file that is merged at the top level
	docs     []*document.Node
}

// IsDataFile reports whether a path names a JSON or YAML file.
func IsDataFile(path string) bool {
	return isYAML(path) || strings.EqualFold(filepath.Ext(path), ".json")
}

func isYAML(path string) bool {
	extension := strings.ToLower(filepath.Ext(path))
	return extension == ".yaml" || extension == ".yml"
}

// splitPaths separates the CUE paths from the data files.
// If there are only data files, it returns them as package paths, so that loading reports an error.
func splitPaths(paths []string) (packagePaths, dataPaths []string) {
	for _, path := range paths {
		info, err := os.Stat(path)
		isDir := err == nil && info.IsDir()
		if IsDataFile(path) && !isDir {
			dataPaths = append(dataPaths, path)
		} else {
			packagePaths = append(packagePaths, path)
		}
	}
	if packagePaths == nil {
		return paths, nil
	}
	return packagePaths, dataPaths
}

// readMerged reads the data files that were given as path arguments, which are merged at the top level.
func (l *loader) readMerged(paths []string) []dataFile {
	var data []dataFile
	for _, path := range paths {
		file := l.readData(path, "")
		for _, doc := range file.docs {
			l.checkTopLevel(doc)
		}
		data = append(data, file)
	}
	return data
}

// checkTopLevel reports an error if a document is not a mapping of a fleet's top-level fields. It stops at the first error.
func (l *loader) checkTopLevel(doc *document.Node) {
	const useFlag = "; to use other data in the CUE, pass the file with --data NAME=FILE"
	if !doc.Is(document.Map) {
		l.diags.Errorf(checkType, doc.Pos, "", "a data file given as an argument must contain top-level fields, such as services%s", useFlag)
		return
	}
	for _, field := range doc.Fields {
		if !slices.Contains(fleetFields, field.Key) {
			hint := cmp.Or(suggestAmong(field.Key, fleetFields), useFlag)
			l.diags.Errorf(checkUnknownField, field.Value.Pos, "", "unknown top-level field %q%s", field.Key, hint)
			return
		}
	}
}

var dataName = regexp.MustCompile(`^\pL[\pL\d_]*$`)

// readNamed reads the files of the --data flags.
func (l *loader) readNamed(flags []string) []dataFile {
	var data []dataFile
	given := map[string]int{}
	for _, flag := range flags {
		name, path, _ := strings.Cut(flag, "=")
		given[name]++
		switch {
		case name == "" || path == "":
			l.diags.Errorf(checkLoad, diag.Pos{}, "", "--data takes NAME=FILE, not %q; `--data tf=outputs.json` fills the field _tf", flag)
		case !dataName.MatchString(name):
			l.diags.Errorf(checkLoad, diag.Pos{}, "",
				"--data cannot use the name %q; start with a letter and go on with letters, digits or _, as in tf for the field _tf", name)
		case given[name] > 1:
			l.diags.Errorf(checkLoad, diag.Pos{}, "", "--data %s is given more than once; give each file a name of its own", name)
		default:
			data = append(data, l.readData(path, "_"+name))
		}
	}
	return data
}

// maxDocuments bounds the documents of a data file, which CUE merges in quadratic time.
const maxDocuments = 1000

// readData reads a data file, with the same limits and error messages as the import command.
func (l *loader) readData(path, field string) dataFile {
	data := dataFile{filename: l.files.absolute(path), field: field}
	file, err := os.Open(data.filename)
	if err != nil {
		l.unreadable(data.filename, err)
		return data
	}
	defer file.Close()

	whole := diag.Pos{File: l.files.relative(data.filename)}
	docs, diags := document.ReadData(whole.File, file)
	for _, d := range diags {
		d.Rule = checkSyntax
		l.diags = append(l.diags, d)
	}
	if len(docs) == 0 && !diags.HasErrors() { // a failed command often leaves an empty file
		l.diags.Errorf(checkLoad, whole, "", "the file contains no document; check the command that wrote it, or write {} for no data")
	}
	if len(docs) > maxDocuments {
		l.diags.Errorf(checkLoad, docs[maxDocuments].Pos, "", "the file has more than 1,000 documents; write them as one mapping or list")
	}
	for n := range document.ListOf(docs...).All() {
		if n.Is(document.Literal) && len(n.Text) > document.MaxDigits {
			l.diags.Errorf(checkSyntax, n.Pos, "", "%v", errLongNumber)
			break
		}
	}
	data.docs = docs
	return data
}

// checkDeclared reports an error for each --data field that the package does not declare.
func (l *loader) checkDeclared(data []dataFile, declared map[string][]*ast.Field) {
	var names []string
	for field := range declared {
		names = append(names, strings.TrimPrefix(field, "_"))
	}
	slices.Sort(names)
	for _, file := range data {
		if file.field == "" || declared[file.field] != nil {
			continue
		}
		name := strings.TrimPrefix(file.field, "_")
		l.diags.Errorf(checkLoad, diag.Pos{File: l.files.relative(file.filename)}, "", "--data %s: the package does not declare %s%s",
			name, file.field, cmp.Or(diag.DidYouMean(name, names), "; add `"+file.field+": _` at its top level"))
	}
}

// hiddenFields returns the declarations of the package's top-level hidden fields, by label.
func hiddenFields(instance *build.Instance) map[string][]*ast.Field {
	declared := map[string][]*ast.Field{}
	for _, file := range instance.Files {
		for _, field := range fieldsIn(file.Decls) {
			label := field.Label
			if alias, ok := label.(*ast.Alias); ok {
				label, _ = alias.Expr.(ast.Label)
			}
			if ident, ok := label.(*ast.Ident); ok && strings.HasPrefix(ident.Name, "_") {
				declared[ident.Name] = append(declared[ident.Name], field)
			}
		}
	}
	return declared
}

// addData adds the data files to the package, so that every evaluation includes them.
func (l *loader) addData(s *Source, data []dataFile) {
	declared := hiddenFields(s.instance)
	l.checkDeclared(data, declared)
	for _, file := range data {
		s.instance.Files = append(s.instance.Files, file.syntax(s.instance.PkgName, l.files.originalText))
		l.files.addData(file)
		delete(declared, file.field)
	}
	s.missingData = l.files.missingData(declared)
	s.credentials = credentialsIn(data)
	s.redactor = newRedactor(s.credentials)
}
