package cli

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/runcue/runcue/internal/deploy/rollout"
	"github.com/runcue/runcue/internal/diag"
	"github.com/runcue/runcue/internal/secret"
)

// commitVariables hold the commit in GitHub Actions, GitLab CI and Cloud Build. The first that is set wins.
var commitVariables = []string{"GITHUB_SHA", "CI_COMMIT_SHA", "COMMIT_SHA"}

// commitForm accepts a hash, and names such as those of "git describe --dirty".
var commitForm = regexp.MustCompile(`^[0-9A-Za-z][\w.+/-]{0,63}$`)

const commitFormText = "at most 64 letters, digits and the characters . _ + / -"

// noteFlags are the flags that describe a release.
type noteFlags struct {
	message string
	commit  optional
}

func (f *noteFlags) declare(flags *pflag.FlagSet) {
	flags.StringVar(&f.message, "message", "", "store this `text` with the release, for history; it is cut at 200 bytes")
	const usage = "store this commit `sha` with the release (default $GITHUB_SHA, $CI_COMMIT_SHA or $COMMIT_SHA)"
	flags.Func("commit", usage, func(text string) error {
		if text != "" && !commitForm.MatchString(text) {
			return errors.New("give a commit's hash, with " + commitFormText)
		}
		return f.commit.Set(text)
	})
}

// build returns the note, which the engine cuts to size.
// It warns about what it cannot store, because that is no reason to stop a deploy.
func (f *noteFlags) build(getenv func(string) string) (rollout.Note, diag.List) {
	var warnings diag.List
	message := strings.TrimSpace(f.message)
	if secret.InProse(message) {
		message = withoutCredentials(message)
		warnings.Warnf("", diag.Pos{}, "", "--message seems to contain a credential, which is stored as %s", secret.Hidden)
	}
	note := rollout.Note{Commit: f.commit.value, Message: message}
	if rollout.Shorten(message) != strings.ToValidUTF8(message, "\uFFFD") {
		warnings.Warnf("", diag.Pos{}, "", "--message is cut, because a release stores at most %d bytes of it", rollout.LongestText)
	}

	i := slices.IndexFunc(commitVariables, func(name string) bool { return getenv(name) != "" })
	if f.commit.given || i < 0 {
		return note, warnings
	}
	if commit := strings.TrimSpace(getenv(commitVariables[i])); commitForm.MatchString(commit) {
		note.Commit = commit
	} else {
		warnings.Warnf("", diag.Pos{}, "", "$%s is not stored with the release, because a commit has %s", commitVariables[i], commitFormText)
	}
	return note, warnings
}

func withoutCredentials(text string) string {
	for _, span := range slices.Backward(secret.Find("", text)) {
		text = text[:span.Start] + secret.Hidden + text[span.End:]
	}
	return text
}
