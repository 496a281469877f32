package compile

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/cuecontext"
	cueformat "cuelang.org/go/cue/format"
	"cuelang.org/go/cue/load"
	"cuelang.org/go/cue/parser"
	"golang.org/x/mod/semver"

	"github.com/runcue/runcue/internal/convert/document"
	"github.com/runcue/runcue/schema"
)

const (
	// defaultLanguage is the CUE language version of a package that has no module. The schema and the prelude
	// are written in it too. Raising it would break the packages that use aliases such as [Key=string].
	defaultLanguage = "v0.17.0"
	// postfixAliasLanguage is the first version in which that alias must be written [string]~(Key,_).
	postfixAliasLanguage = "v0.18.0"
	// defaultModule is the module path of a package that has no module.
	defaultModule = "fleet.example"
)

// ModuleFile is the content of the default cue.mod/module.cue.
const ModuleFile = "module: \"" + defaultModule + "\"\nlanguage: version: \"" + defaultLanguage + "\"\n"

// A Module is the CUE module that a package belongs to.
type Module struct {
	// Root is the nearest directory at or above the package that has a cue.mod. If there is none, it is the package's directory.
	Root string
	// Declared reports whether cue.mod contains a module.cue that is not blank.
	Declared bool
	// language is a valid semantic version.
	language string
	// path is the module path, which is the import path prefix of the module's packages.
	path string
}

// FindModule returns the module of the package in dir, which must be absolute.
func FindModule(dir string) Module {
	for _, root := range ancestors(dir) {
		if info, err := os.Stat(filepath.Join(root, "cue.mod")); err == nil && info.IsDir() {
			content, err := readFile(filepath.Join(root, "cue.mod", "module.cue"))
			blank := err == nil && len(bytes.TrimSpace(content)) == 0
			module := Module{Root: root, Declared: !blank && !errors.Is(err, fs.ErrNotExist), language: defaultLanguage, path: defaultModule}
			module.read(content)
			return module
		}
	}
	return Module{Root: dir, language: defaultLanguage, path: defaultModule}
}

// read sets the module path and the language version from a module file. If they are missing, CUE's loader reports the error.
func (m *Module) read(moduleFile []byte) {
	if _, _, err := countTokens(moduleFile, document.MaxValues); err != nil {
		return
	}
	file := cuecontext.New().CompileBytes(moduleFile)
	if version, err := file.LookupPath(cue.ParsePath("language.version")).String(); err == nil && semver.IsValid(version) {
		m.language = version
	}
	if path, err := lookup(file, "module").String(); err == nil {
		m.path, _, _ = strings.Cut(path, "@")
	}
}

// ancestors returns dir and all its parent directories, nearest first.
func ancestors(dir string) []string {
	if parent := filepath.Dir(dir); parent != dir {
		return append([]string{dir}, ancestors(parent)...)
	}
	return []string{dir}
}

func (m Module) usesPostfixAliases() bool {
	return semver.Compare(m.language, postfixAliasLanguage) >= 0
}

// toPostfixAliases rewrites the two aliases that the schema and the prelude use.
var toPostfixAliases = strings.NewReplacer("[Name=string]", "[string]~(Name,_)", "[K=_]: S={", "[_]~(K,_): {\n\tlet S = self")

// translate rewrites runcue's own CUE for the module's language version. No alias syntax is valid in every version.
func (m Module) translate(text string) string {
	if m.usesPostfixAliases() {
		return toPostfixAliases.Replace(text)
	}
	return text
}

// Format translates runcue's own CUE to the module's language version, and formats it as `cue fmt` would.
func (m Module) Format(text string) ([]byte, error) {
	return cueformat.Source([]byte(m.translate(text)), cueformat.Version(m.language))
}

// SchemaFiles returns the schema's files in the module's language version, by their paths below its root.
func (m Module) SchemaFiles() map[string][]byte {
	files := map[string][]byte{}
	entries, _ := schema.Files.ReadDir(".") // embedded files cannot fail
	for _, entry := range entries {
		content, _ := schema.Files.ReadFile(entry.Name())
		files[filepath.Join("cue.mod", "gen", schema.ImportPath, entry.Name())] = []byte(m.translate(string(content)))
	}
	return files
}

// parseInModule parses the file with that absolute name in the language version of its module.
func parseInModule(name string, content []byte) (*ast.File, error) {
	if _, _, err := countTokens(content, document.MaxValues); err != nil {
		return nil, err
	}
	return parser.ParseFile(name, content, parser.Version(FindModule(filepath.Dir(name)).language))
}

// overlay returns the loader overlay that makes the schema importable without writing to the user's directory.
// It also hides the files that `runcue init` saved, which may be older than this binary.
func overlay(module Module, dir, packageName string) map[string]load.Source {
	sources := map[string]load.Source{}
	hideSpecialFiles(dir, sources)
	if !module.Declared {
		sources[filepath.Join(module.Root, "cue.mod", "module.cue")] = load.FromString(ModuleFile)
	}
	for name, content := range module.SchemaFiles() {
		sources[filepath.Join(module.Root, name)] = load.FromBytes(content)
	}
	for _, dir := range ancestors(dir) { // a package includes files with the same package name in parent directories
		if name := filepath.Join(dir, PreludeFile); IsSavedPrelude(name) {
			sources[name] = load.FromString("package " + cmp.Or(packageName, "_"))
		}
		if dir == module.Root {
			break
		}
	}
	return sources
}

// languageHint returns a fix for a CUE error that is caused by the language version, or "".
func languageHint(message string) string {
	switch {
	case strings.Contains(message, "old-style alias syntax"):
		return `; write [Key=string] as [string]~(Key,_), or set the language version in cue.mod/module.cue to "` + defaultLanguage + `"`
	case strings.Contains(message, "requires language version "+postfixAliasLanguage):
		return `; set that version in cue.mod/module.cue, which "cue mod init" creates`
	case strings.Contains(message, "is too new for current language version"):
		return "; upgrade runcue, or lower the version in cue.mod/module.cue"
	}
	return ""
}
