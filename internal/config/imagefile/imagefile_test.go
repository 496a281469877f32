package imagefile

import (
	"fmt"
	"strings"
	"testing"

	"github.com/runcue/runcue/internal/convert/document"
	"github.com/runcue/runcue/internal/diag"
)

func TestRead(t *testing.T) {
	digest := "@sha256:" + strings.Repeat("a", 64)
	tests := []struct{ name, text, want string }{
		{"each form", "ab:1\nweb=cd:1\nweb/app=ef" + digest, "1 =ab:1;2 web=cd:1;3 web/app=ef" + digest + ";"},
		{"comments and blank lines", "# note\n\n  ab:1  \n", "3 =ab:1;"},
		{"BOM and CRLF", "\ufeffab:1\r\ncd:1\r\n", "1 =ab:1;2 =cd:1;"},
		{"UTF-16", "\xff\xfea\x00b\x00\r\x00\n\x00", "1 =ab;"},
		{"Skaffold", "\ufeff{\"builds\": [\r\n{\"imageName\": \"api\", \"tag\": \"gcr.io/p/api:1\"}]}", "2 =gcr.io/p/api:1api;"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			file, diags := Read("f", strings.NewReader(test.text))
			var got strings.Builder
			for _, e := range file.Entries {
				fmt.Fprintf(&got, "%d %s=%s%s;", e.Pos.Line, e.Where, e.Image, e.Alias)
			}
			if got.String() != test.want || len(diags) > 0 {
				t.Errorf("got %q and %v, want %q", got.String(), diags, test.want)
			}
		})
	}
}

func TestReadRefusesBadInput(t *testing.T) {
	tests := []struct{ name, text, want string }{
		{"empty", "", "f: error: there is no image"},
		{"only comments", "# none\n", "f: error: there is no image"},
		{"no builds", `{"builds": null}`, "f: error: there is no image"},
		{"unset variable", "ab:1\nweb=ab:\n", "f:2: error: this line is not an image"},
		{"credential", "PASSWORD=Hunter2!", "f:1: error: this line is not an image"},
		{"file name", "build.json", "f:1: error: this line names a file"},
		{"binary", "ab:1\n\xff\x00", "f:2: error: this line is not UTF-8"},
		{"cut JSON", `{"builds": [`, "error: not valid JSON"},
		{"other JSON", `["ab:1"]`, "f:1:1: error: this JSON is not Skaffold's"},
		{"no tag", "{\"builds\": [\n7]}", `f:2:1: error: this build has no "tag"`},
		{"bad tag", `{"builds": [{"tag": "web=ab:1"}]}`, `f:1:14: error: "tag" is not an image`},
		{"many errors", strings.Repeat("?\n", 1000), "f:1: error: this line is not an image"},
		{"many images", strings.Repeat("ab\n", maxEntries+5), "f:100001: error: the file has more than 100,000 images"},
		{"too large", strings.Repeat("#", document.MaxBytes+1), "f: error: the file is larger than 16 MiB"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			_, diags := Read("f", strings.NewReader(test.text))
			if len(diags) == 0 || len(diags) > diag.MaxRepeats || !strings.Contains(diags[0].String(), test.want) {
				t.Errorf("got %v, want %q", diags, test.want)
			}
			if strings.Contains(fmt.Sprint(diags), "Hunter2") {
				t.Errorf("the diagnostics quote the file: %v", diags)
			}
		})
	}
}
