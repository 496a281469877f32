package compile

import (
	"io"
	"os"
	"path/filepath"
	"slices"

	"cuelang.org/go/cue/build"
	"cuelang.org/go/cue/parser"
)

// OmittedFiles returns the names of the package's remaining files, if the user named only some of them.
// Those files may declare resources, which would then appear to have been removed from the fleet.
func (s *Source) OmittedFiles() []string {
	if info, err := os.Stat(s.path); err != nil || info.IsDir() || s.instance.PkgName == "" {
		return nil
	}
	var omitted []string
	entries, _ := os.ReadDir(filepath.Dir(s.path)) // best effort: only readable files can be reported
	for _, entry := range entries {
		path, _ := filepath.Abs(filepath.Join(filepath.Dir(s.path), entry.Name()))
		isLoaded := slices.ContainsFunc(s.instance.BuildFiles, func(f *build.File) bool { return f.Filename == path })
		if !isLoaded && filepath.Ext(path) == ".cue" && packageOfFile(path) == s.instance.PkgName {
			omitted = append(omitted, entry.Name())
		}
	}
	return omitted
}

// packageOfFile returns the name in a file's package clause, or "" if that cannot be read.
func packageOfFile(path string) string {
	const headSize = 64 << 10 // only comments and attributes can come before the clause
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	parsed, _ := parser.ParseFile(path, io.LimitReader(file, headSize), parser.PackageClauseOnly) // errors after the clause do not matter
	if parsed == nil {
		return ""
	}
	return parsed.PackageName()
}
