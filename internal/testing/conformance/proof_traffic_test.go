//go:build exhaustive

package conformance

import (
	"encoding/base64"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestScrub(t *testing.T) {
	s := scratchSite
	s.number = scratchNumber
	etag := func(project string) string {
		return `"\"CPjd/` + base64.RawURLEncoding.EncodeToString([]byte("projects/"+project+"/locations/us-central1/services/web")) + `\""`
	}
	for text, want := range map[string]string{
		"projects/acme-scratch/locations/-":                  "projects/demo-project/locations/-",
		"https://web-987654321098.us-central1.run.app":       "https://web-123456789012.us-central1.run.app",
		"https://new---web-x7k2m4q6ab-uc.a.run.app":          "https://new---web-demohash2a-uc.a.run.app",
		"consumer projects/55566677788":                      "consumer projects/123456789012",
		"987654321098-compute@developer.gserviceaccount.com": "123456789012-compute@developer.gserviceaccount.com",
		"user:ada.l+run@example.co.uk may not":               "user:" + demoAccount + " may not",
		"ci@acme-scratch.iam.gserviceaccount.com":            demoAccount,
		`"creator": "ada"`:                                   `"creator": "` + demoAccount + `"`,
		`"principal://iam.googleapis.com/subject/ada"`:       `"` + demoAccount + `"`,
		`"Authorization":"Bearer abc.def"`:                   `"Authorization":"Bearer TOKEN"`,
		"ya29.a0-b_c and eyJhbGc.eyJzdWI.c2ln":               "TOKEN and TOKEN",
		etag(scratchProject):                                 etag(demoProject),
		helloImage + "@sha256:0a1b":                          helloImage + "@sha256:0a1b",
	} {
		if got := scrub(text, s); got != want {
			t.Errorf("%s becomes %s, want %s", text, got, want)
		}
	}
}

// wantScrubbed checks that the saved files hold none of the words, not even inside an etag.
func wantScrubbed(t *testing.T, dir string, words ...string) {
	t.Helper()
	var all strings.Builder
	err := filepath.WalkDir(dir, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(file)
		all.Write(text)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, encoded := range etagName.FindAllString(all.String(), -1) {
		name, _ := base64.RawURLEncoding.DecodeString(encoded) // Checking the part that decodes is enough.
		all.Write(name)
	}
	for _, word := range words {
		if strings.Contains(all.String(), word) {
			t.Errorf("the saved traffic has %q", word)
		}
	}
	for _, kept := range []string{"/google.cloud.scheduler.v1.CloudScheduler/CreateJob", "Everything that the run created has been removed."} {
		if !strings.Contains(all.String(), kept) {
			t.Errorf("the saved traffic lacks %q", kept)
		}
	}
}

// wantRecordingTestsToPass runs the recording tests themselves on saved traffic, as docs/contributing/conformance.md says to.
func wantRecordingTestsToPass(t *testing.T, dir string) {
	t.Helper()
	for _, c := range []struct{ pkg, run, cases string }{
		{"../../deploy/plan", "Recordings", "*"},
		{"../../emulator", "JobRecordings", "job-*-create"},
	} {
		cmd := exec.CommandContext(t.Context(), "go", "test", c.pkg, "-run", c.run, "-v", "-count=1", "-vet=off")
		cmd.Env = append(os.Environ(), "RUNCUE_TEST_DATA="+dir)
		out, err := cmd.CombinedOutput()
		cases, _ := filepath.Glob(filepath.Join(dir, "recorded", c.cases)) // The pattern is well formed.
		if err != nil || len(cases) == 0 {
			t.Fatalf("%s, with %d cases: %v\n%s", c.pkg, len(cases), err, out)
		}
		for _, name := range cases {
			wantText(t, string(out), "Recordings/"+filepath.Base(name)+" (")
		}
	}
}
