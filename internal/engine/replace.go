package engine

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

type outputFile struct {
	name string
	data []byte
}

// A stagedFile is a temporary file in the same directory as the file that it will replace.
type stagedFile struct{ temporary, target string }

// replaceFiles writes all files under temporary names, and then renames them.
// A failed write therefore leaves neither a truncated file nor a mix of old and new files.
func replaceFiles(files []outputFile) error {
	var pending []stagedFile
	defer func() {
		for _, s := range pending {
			_ = os.Remove(s.temporary) // the original error is more useful
		}
	}()
	for _, file := range files {
		s := stagingFor(file.name)
		pending = append(pending, s)
		if err := s.write(file.data); err != nil {
			return fmt.Errorf("cannot write %s, so no file was changed: %w", file.name, withoutPath(err))
		}
	}
	for done, s := range pending {
		if err := os.Rename(s.temporary, s.target); err != nil {
			return fmt.Errorf("replaced only %d of %d files; export again: %w", done, len(files), err)
		}
	}
	pending = nil
	return nil
}

// stagingFor chooses a temporary name for the file. It follows symbolic links, because a rename would replace the link itself.
func stagingFor(name string) stagedFile {
	if resolved, err := filepath.EvalSymlinks(name); err == nil {
		name = resolved
	}
	return stagedFile{filepath.Join(filepath.Dir(name), ".runcue-"+rand.Text()), name}
}

// write creates the temporary file, with the permissions of the target if that exists.
func (s stagedFile) write(data []byte) (err error) {
	earlier, err := os.Stat(s.target)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	case !earlier.Mode().IsRegular():
		return errors.New("it is not a regular file")
	case earlier.Mode()&0o200 == 0:
		return errors.New("it is read-only")
	}
	w, err := os.OpenFile(s.temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, w.Close()) }()
	if earlier != nil {
		if err := w.Chmod(earlier.Mode().Perm()); err != nil {
			return err
		}
	}
	if _, err := w.Write(data); err != nil {
		return err
	}
	return w.Sync() // some file systems report a full disk only on sync
}

// withoutPath removes the temporary file's name from err, because the name means nothing to the user.
func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
