package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/convert/document"
	"github.com/runcue/runcue/internal/convert/importer"
	"github.com/runcue/runcue/internal/diag"
)

// ImportLive makes a fleet of the live services of the scope's project in the
// regions, or of those that only names. The fleet is nil if there are errors.
func ImportLive(ctx context.Context, target Target, scope meaning.Scope, regions, only []string) (*importer.Fleet, diag.List) {
	conn, err := target.connect(ctx, nil)
	if err != nil {
		return nil, withError(nil, err)
	}
	defer conn.close()
	var originals []importer.Original
	for _, region := range slices.Compact(slices.Sorted(slices.Values(regions))) {
		location := addr.Location{Project: scope.Project, Region: region}
		services, err := conn.client.List(ctx, kind.Service, location)
		if err != nil {
			return nil, withError(nil, err)
		}
		for _, svc := range services {
			id := addr.ID{Kind: kind.Service, Location: location, Name: addr.ShortName(svc.GetName())}
			originals = append(originals, importer.Original{ID: id, Service: kind.AsService(svc), Live: true})
		}
	}
	// The API lists in no fixed order, and a tie between regions goes to the first.
	slices.SortStableFunc(originals, func(a, b importer.Original) int { return strings.Compare(a.Name, b.Name) })
	return importSelected(originals, scope, only)
}

// ImportFiles makes a fleet of the services in the files, or of those that only
// names. The file "-" is stdin. The scope supplies what the files do not say.
// The fleet is nil if there are errors.
func ImportFiles(files []string, stdin io.Reader, scope meaning.Scope, only []string) (*importer.Fleet, diag.List) {
	var originals []importer.Original
	var diags diag.List
	for _, file := range files {
		found, more := readServices(file, stdin)
		originals = append(originals, found...)
		diags = append(diags, more...)
	}
	diags = slices.DeleteFunc(diags, func(d diag.Diagnostic) bool { return d.Service != "" && !selects(only, d.Service) })
	if diags.HasErrors() {
		return nil, diags
	}
	f, more := importSelected(originals, scope, only)
	return f, append(diags, more...)
}

func readServices(file string, stdin io.Reader) ([]importer.Original, diag.List) {
	if file == "-" {
		return importer.Read("<stdin>", stdin)
	}
	f, err := os.Open(file)
	if err != nil {
		var diags diag.List
		diags.Errorf(document.RuleSyntax, diag.Pos{File: file}, "", "%v", errors.Unwrap(err))
		return nil, diags
	}
	defer f.Close()
	return importer.Read(file, f)
}

func importSelected(originals []importer.Original, scope meaning.Scope, only []string) (*importer.Fleet, diag.List) {
	var names []string
	for _, s := range originals {
		names = append(names, s.Name)
	}
	if diags := unmatched(only, names); diags.HasErrors() {
		return nil, diags
	}
	return importer.Import(slices.DeleteFunc(originals, func(s importer.Original) bool { return !selects(only, s.Name) }), scope)
}

// SaveImport writes the fleet's files to the directory: all of them, or none.
// It never replaces a file.
func SaveImport(f *importer.Fleet, dir string) (err error) {
	files, err := f.Files()
	if err != nil {
		return err
	}
	made := missingDirs(dir) // in the order in which to remove them
	defer func() {
		if err != nil {
			for _, name := range made {
				_ = os.Remove(name) // The error that caused this says more.
			}
		}
	}()
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	for _, file := range files {
		name := filepath.Join(dir, file.Name)
		w, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if errors.Is(err, fs.ErrExist) {
			return fmt.Errorf("%s already exists, so nothing was written; move it, or choose another --out", name)
		}
		if err != nil {
			return err
		}
		made = slices.Insert(made, 0, name)
		_, err = w.Write(file.Data)
		if err := errors.Join(err, w.Close()); err != nil {
			return err
		}
	}
	return nil
}

// missingDirs returns dir and its parents as far as they do not exist, innermost first.
func missingDirs(dir string) []string {
	var missing []string
	dir = filepath.Clean(dir)
	for dir != filepath.Dir(dir) {
		if _, err := os.Lstat(dir); errors.Is(err, fs.ErrNotExist) {
			missing = append(missing, dir)
		}
		dir = filepath.Dir(dir)
	}
	return missing
}
