package engine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/runcue/runcue/internal/convert/importer"
)

// SaveImport writes the fleet's files to dir. It writes all of them or none, and never overwrites a file.
func SaveImport(f *importer.Fleet, dir string) (err error) {
	files, err := f.Files()
	if err != nil {
		return err
	}
	made := missingDirs(dir) // paths to remove on failure, in order
	defer func() {
		if err != nil {
			for _, name := range made {
				_ = os.Remove(name) // the original error is more useful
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

// missingDirs returns the directories on the path to dir that do not exist, innermost first.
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
