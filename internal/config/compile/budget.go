package compile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/inject/embed"
	"cuelang.org/go/cue/literal"
	"cuelang.org/go/cue/load"
	"cuelang.org/go/cue/parser"
	"cuelang.org/go/cue/scanner"
	"cuelang.org/go/cue/token"

	"github.com/runcue/runcue/internal/convert/document"
	"github.com/runcue/runcue/internal/diag"
)

// maxTotalBytes bounds all the files that CUE's loader reads for one fleet.
const maxTotalBytes = 64 << 20

var (
	errNotRegular    = errors.New("not a regular file; CUE cannot be read from a pipe or a device, so save it to a file first")
	errTotalBytes    = errors.New("with this file, the fleet's CUE is larger than 64 MiB; split the fleet")
	errTooManyTokens = errors.New("the fleet's CUE has more than 1,000,000 names and values; split the fleet, or remove what is not needed")
	errLongNumber    = errors.New("this number has more than 1,000 digits; put it in quotes")
)

// A budget enforces the size limits on CUE's loader.
// The loader reads whole files of any size, so the budget checks each file in advance, while the file that imports it is being parsed.
type budget struct {
	files  *files
	module Module

	mu       sync.Mutex // the loader parses files concurrently
	dirs     map[string]bool
	sized    map[string]bool
	counted  map[string]bool
	bytes    int64
	words    int
	exceeded diag.List // the first limit that was exceeded
}

func newBudget(f *files) *budget {
	return &budget{files: f, dirs: map[string]bool{}, sized: map[string]bool{}, counted: map[string]bool{}}
}

func (b *budget) refuse(name string, line int, err error) {
	if b.exceeded == nil {
		b.exceeded.Errorf(checkLoad, diag.Pos{File: b.files.relative(name), Line: line}, "", "%v", err)
	}
}

// addFile checks a file's type and size without opening it. A file that is missing is left to the loader.
func (b *budget) addFile(name string) {
	info, err := os.Stat(name)
	if err != nil || info.IsDir() || b.sized[name] {
		return
	}
	b.sized[name] = true
	b.bytes += info.Size()
	switch {
	case !info.Mode().IsRegular():
		b.refuse(name, 0, errNotRegular)
	case info.Size() > document.MaxBytes:
		b.refuse(name, 0, document.ErrTooLarge)
	case b.bytes > maxTotalBytes:
		b.refuse(name, 0, errTotalBytes)
	}
}

// addPackage checks the CUE files in dir and in its parent directories within the module, which belong to the same package.
func (b *budget) addPackage(dir string) {
	for _, dir := range ancestors(dir) {
		if b.dirs[dir] {
			return
		}
		b.dirs[dir] = true
		names, _ := cueFiles(dir) // the loader reports a directory that it needs and cannot read
		for _, name := range names {
			b.addFile(name)
		}
		if dir == b.module.Root {
			return
		}
	}
}

// addRoot checks the module that contains dir and the named files. If wholePackage is set, it also checks the package in dir.
func (b *budget) addRoot(dir string, names []string, wholePackage bool) {
	b.addModule(FindModule(dir))
	for _, name := range names {
		b.addFile(name)
	}
	if wholePackage {
		b.addPackage(dir)
	}
}

// addModule checks the files in cue.mod, which the loader parses without calling parse.
func (b *budget) addModule(module Module) {
	b.module = module
	names, _ := cueFiles(filepath.Join(module.Root, "cue.mod")) // there may be none
	for _, name := range names {
		b.addFile(name)
		content, _ := readFile(name) // addFile or the loader reports the error
		b.addTokens(name, content)
	}
}

// addImports checks each directory in the module that one of the file's imports could resolve to.
func (b *budget) addImports(file *ast.File) {
	for spec := range file.ImportSpecs() {
		text, _ := literal.Unquote(spec.Path.Value) // the parser has already validated it
		path := ast.ParseImportPath(text).Path
		dirs := []string{"cue.mod/gen/" + path, "cue.mod/pkg/" + path, "cue.mod/usr/" + path}
		if inside, ok := strings.CutPrefix(path+"/", b.module.path+"/"); ok {
			dirs = append(dirs, inside)
		}
		for _, dir := range dirs {
			dir = filepath.Join(b.module.Root, filepath.FromSlash(dir))
			if _, err := os.Stat(dir); err != nil || b.dirs[dir] {
				continue
			}
			b.addPackage(dir)
			for _, name := range specialFiles(dir) {
				if IsDataFile(name) {
					b.refuse(name, 0, errNotRegular)
				}
			}
		}
	}
}

// addEmbedded checks the files that the file includes with @embed. Errors in the attribute are reported later, by evaluation.
func (b *budget) addEmbedded(file *ast.File) {
	dir := filepath.Dir(file.Filename)
	embeds, _ := embed.EmbeddedPaths(filepath.Base(file.Filename), file)
	for _, e := range embeds {
		names, _ := e.FindAll(os.DirFS(dir))
		for _, name := range names {
			name = filepath.Join(dir, filepath.FromSlash(name))
			b.addFile(name)
			if b.exceeded != nil || b.counted[name] || e.Type == "text" || e.Type == "binary" {
				continue
			}
			b.counted[name] = true
			content, _ := readFile(name)
			count, line := document.CountValues(string(content), document.MaxValues-b.words)
			b.words += count
			if b.words > document.MaxValues {
				b.refuse(name, line, errTooManyTokens)
			}
		}
	}
}

func (b *budget) addTokens(name string, content []byte) {
	if b.counted[name] {
		return
	}
	b.counted[name] = true
	count, line, err := countTokens(content, document.MaxValues-b.words)
	b.words += count
	if err != nil {
		b.refuse(name, line, err)
	}
}

// parse is the loader's ParseFile hook. It fails once a limit is exceeded, which stops the loader from following the file's imports.
func (b *budget) parse(name string, source any, config parser.Config) (*ast.File, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if content, ok := source.([]byte); ok && b.exceeded == nil {
		b.addTokens(name, content)
	}
	if b.exceeded != nil {
		return nil, errors.New(b.exceeded[0].Message)
	}
	file, err := parser.ParseFile(name, source, config)
	if err != nil {
		return file, err
	}
	b.addImports(file)
	b.addEmbedded(file)
	if b.exceeded != nil {
		return nil, errors.New(b.exceeded[0].Message)
	}
	return file, nil
}

// countTokens counts the tokens in CUE source, except for separators and closing brackets.
// If a limit is exceeded, it stops and returns the line and an error.
func countTokens(content []byte, limit int) (count, line int, err error) {
	var s scanner.Scanner
	s.Init(token.NewFile("", -1, len(content)), content, nil, scanner.ScanComments)
	var depth int            // of parentheses
	var interpolations []int // the depth at which each open interpolation began
	for {
		pos, kind, text := s.Scan()
		switch kind {
		case token.EOF:
			return count, 0, nil
		case token.COMMA, token.COLON, token.RBRACE, token.RBRACK:
			continue
		case token.RPAREN:
			depth--
			if last := len(interpolations) - 1; last >= 0 && interpolations[last] == depth && !strings.HasSuffix(s.ResumeInterpolation(), "(") {
				interpolations = interpolations[:last]
			}
			continue
		case token.LPAREN:
			depth++
		case token.INTERPOLATION:
			interpolations = append(interpolations, depth)
		case token.INT, token.FLOAT:
			if len(text) > document.MaxDigits {
				return count, pos.Line(), errLongNumber
			}
		}
		count++
		if count > limit {
			return count, pos.Line(), errTooManyTokens
		}
	}
}

// specialFiles returns the pipes, sockets and devices in a directory, including symbolic links to them.
func specialFiles(dir string) []string {
	entries, _ := os.ReadDir(dir) // the loader reports a directory that it cannot read
	var names []string
	for _, entry := range entries {
		if entry.Type().IsRegular() {
			continue
		}
		name := filepath.Join(dir, entry.Name())
		if info, err := os.Stat(name); err == nil && info.Mode()&(fs.ModeNamedPipe|fs.ModeDevice|fs.ModeSocket) != 0 {
			names = append(names, name)
		}
	}
	return names
}

// hideSpecialFiles overlays a directory's pipes and devices with empty files.
// Otherwise the loader would consume each of them, even a pipe that is meant for --data.
func hideSpecialFiles(dir string, overlay map[string]load.Source) {
	for _, name := range specialFiles(dir) {
		overlay[name] = load.FromString("\n")
	}
}
