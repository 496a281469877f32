package document

import (
	"io"

	"github.com/runcue/runcue/internal/diag"
)

// ReadText returns a file's content as UTF-8, without a byte order mark. It has the same limits as Read.
func ReadText(file string, r io.Reader) (string, diag.List) {
	var content string
	_, diags := readWith(func(_, text string) ([]*Node, diag.List, error) {
		content = text
		return nil, nil, nil
	}, file, r)
	return content, diags
}

// ReadJSON is like Read, but accepts only JSON, whatever the file's name.
func ReadJSON(file string, r io.Reader) ([]*Node, diag.List) { return readWith(parseJSON, file, r) }
