package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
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
func ImportLive(ctx context.Context, target Target, scope meaning.Scope, regions, only []string) (*importer.Fleet, diag.List, error) {
	client, done, err := target.connect(ctx, nil)
	if err != nil {
		return nil, nil, err
	}
	defer done()
	var sources []importer.Original
	for _, region := range slices.Compact(slices.Sorted(slices.Values(regions))) {
		location := addr.Location{Project: scope.Project, Region: region}
		services, err := client.List(ctx, kind.Service, location)
		if err != nil {
			return nil, nil, err
		}
		for _, svc := range services {
			id := addr.ID{Kind: kind.Service, Location: location, Name: path.Base(svc.GetName())}
			sources = append(sources, importer.Original{ID: id, Service: kind.AsService(svc), Live: true})
		}
	}
	// The API lists in no fixed order, and a tie between regions goes to the first.
	slices.SortStableFunc(sources, func(a, b importer.Original) int { return strings.Compare(a.Name, b.Name) })
	f, diags := importSelected(sources, scope, only)
	return f, diags, nil
}

// ImportFiles makes a fleet of the services in the files, or of those that only
// names. The file "-" is stdin. The scope supplies what the files do not say.
// The fleet is nil if there are errors.
func ImportFiles(files []string, stdin io.Reader, scope meaning.Scope, only []string) (*importer.Fleet, diag.List) {
	var sources []importer.Original
	var diags diag.List
	for _, file := range files {
		found, more := readServices(file, stdin)
		sources, diags = append(sources, found...), append(diags, more...)
	}
	diags = slices.DeleteFunc(diags, func(d diag.Diagnostic) bool { return d.Service != "" && !selects(only, d.Service) })
	if diags.HasErrors() {
		return nil, diags
	}
	f, more := importSelected(sources, scope, only)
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

func importSelected(sources []importer.Original, scope meaning.Scope, only []string) (*importer.Fleet, diag.List) {
	var names []string
	for _, s := range sources {
		names = append(names, s.Name)
	}
	if diags := unmatched(only, names); diags.HasErrors() {
		return nil, diags
	}
	return importer.Import(slices.DeleteFunc(sources, func(s importer.Original) bool { return !selects(only, s.Name) }), scope)
}

// SaveImport writes the fleet's files to the directory: all of them, or none.
// It never replaces a file.
func SaveImport(f *importer.Fleet, dir string) (err error) {
	files, err := f.Files()
	if err != nil {
		return err
	}
	var made []string // in the order in which to remove them
	for d := filepath.Clean(dir); d != filepath.Dir(d); d = filepath.Dir(d) {
		if _, err := os.Lstat(d); errors.Is(err, fs.ErrNotExist) {
			made = append(made, d)
		}
	}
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
		} else if err != nil {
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
