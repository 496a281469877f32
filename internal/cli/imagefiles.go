package cli

import (
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/spf13/pflag"

	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/config/imagefile"
	"github.com/runcue/runcue/internal/diag"
	"github.com/runcue/runcue/internal/engine"
)

// imageFiles holds the paths that --images names. The path "-" is standard input.
type imageFiles []string

func (f *imageFiles) declare(flags *pflag.FlagSet) {
	const usage = "like --image, for each line of this `file` or each build in Skaffold's JSON; - is standard input; may repeat"
	flags.Func("images", usage, func(path string) error {
		switch {
		case path == "": // --images "$UNSET" must not deploy without the images
			return errors.New("give a file, or - for standard input")
		case path == "-" && slices.Contains(*f, path):
			return errors.New("standard input can be read only once")
		}
		*f = append(*f, path)
		return nil
	})
}

// readInto adds the files to the selection, and reports their problems.
// It reads standard input to its end, so no line of it can be taken for the answer to a prompt.
func (f *imageFiles) readInto(s *engine.Selection, c *console) error {
	var diags diag.List
	for _, path := range *f {
		file, problems := readImageFile(c, path)
		s.ImageFiles, diags = append(s.ImageFiles, file), append(diags, problems...)
	}
	return c.diagnose(diags)
}

func readImageFile(c *console, path string) (fleet.ImageFile, diag.List) {
	if path == "-" {
		return imagefile.Read("<stdin>", c.stdin)
	}
	file, err := os.Open(path)
	if err != nil {
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathErr.Err
		}
		var diags diag.List
		diags.Errorf(fleet.RuleImageFile, diag.Pos{File: path}, "", "%v; --images takes a file, and --image takes an image", err)
		return fleet.ImageFile{}, diags
	}
	defer file.Close()
	return imagefile.Read(path, file)
}
