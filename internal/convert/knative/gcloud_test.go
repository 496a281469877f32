package knative

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/convert/document"
)

// oldestGcloud is known to have every field that the test uses. An older one refuses those that it lacks.
const oldestGcloud = 588

// gcloudParser reads a resource as the "replace" commands of gcloud do, and prints it as JSON.
const gcloudParser = `
import json, sys
sys.path[:0] = [sys.argv[1], sys.argv[1] + "/third_party"]
from googlecloudsdk.api_lib.util import messages
from googlecloudsdk.core import yaml
from googlecloudsdk.generated_clients.apis.run.v1 import run_v1_messages
doc = yaml.load(sys.stdin.read())
messages.DictToMessageWithErrorCheck(doc, getattr(run_v1_messages, doc["kind"]))
print(json.dumps(doc))
`

// TestGcloudAcceptsExport needs gcloud and python3 on the PATH. It runs only gcloud's parser.
func TestGcloudAcceptsExport(t *testing.T) {
	gcloud, err := exec.LookPath("gcloud")
	if err != nil {
		t.Skip("gcloud is not installed")
	}
	if gcloud, err = filepath.EvalSymlinks(gcloud); err != nil {
		t.Fatal(err)
	}
	lib := filepath.Join(filepath.Dir(gcloud), "..", "lib")
	version, _ := os.ReadFile(filepath.Join(lib, "..", "VERSION"))
	major, _, _ := strings.Cut(string(version), ".")
	if release, _ := strconv.Atoi(major); release < oldestGcloud {
		t.Skipf("%s is not the Cloud SDK %d or newer", gcloud, oldestGcloud)
	}
	nowhere := httptest.NewServer(http.NotFoundHandler())
	defer nowhere.Close()
	read := func(data []byte) ([]byte, error) {
		python := exec.CommandContext(t.Context(), "python3", "-B", "-c", gcloudParser, lib)
		python.Env = append(os.Environ(), "CLOUDSDK_CONFIG="+t.TempDir(), "GCE_METADATA_HOST="+nowhere.Listener.Addr().String(),
			"HTTP_PROXY="+nowhere.URL, "HTTPS_PROXY="+nowhere.URL)
		python.Stdin = bytes.NewReader(data)
		return python.CombinedOutput()
	}

	svc := payload(t, fixture(t, "every-row.v2.yaml"))
	for _, text := range []string{"on", "y", "null", "1e3", "010", "0o7", "1_000", "1:30", "2001-01-01", "=", "<<", "a\nb\n"} {
		svc.Annotations[text] = text
	}
	checkParses(t, read, svc)
	for _, k := range []*kind.Kind{kind.Job, kind.WorkerPool} {
		checkParses(t, read, payloadOf(t, k, fixture(t, k.Collection+".v2.yaml")))
	}
}

// checkParses checks that gcloud reads the export as intended, and rejects it when an unknown field is added.
func checkParses(t *testing.T, read func([]byte) ([]byte, error), root kind.Root) {
	t.Helper()
	doc, _, err := Encode(apiOf(kind.Of(root)), root)
	if err != nil {
		t.Fatal(err)
	}
	data, err := document.YAML(doc)
	if err != nil {
		t.Fatal(err)
	}
	out, err := read(data)
	var got, want any
	if err != nil || json.Unmarshal(out, &got) != nil || json.Unmarshal([]byte(doc.JSON()), &want) != nil {
		t.Fatalf("%v: %s", err, out)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if out, _ := read(append(data, "  invented: 1\n"...)); !bytes.Contains(out, []byte("DecodeError")) {
		t.Errorf("the parser did not refuse an unknown field: %s", out)
	}
}
