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

// A stagedFile is new content under a temporary name, beside the file that it is to replace.
type stagedFile struct{ temporary, target string }

// replaceFiles writes every file under a temporary name before it renames the first,
// so that a failed write leaves neither a damaged file nor a mix of old and new ones.
func replaceFiles(files []outputFile) error {
	var pending []stagedFile
	defer func() {
		for _, s := range pending {
			_ = os.Remove(s.temporary) // The error that left it says more.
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

// stagingFor follows symbolic links, since a rename would replace the link itself.
func stagingFor(name string) stagedFile {
	if resolved, err := filepath.EvalSymlinks(name); err == nil {
		name = resolved
	}
	return stagedFile{filepath.Join(filepath.Dir(name), ".runcue-"+rand.Text()), name}
}

// write gives the new file the permissions of the earlier one.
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
	return w.Sync() // Some file systems report a full disk only now.
}

// withoutPath hides the temporary name, which means nothing to the user.
func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
