package change

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/api/schedule"
	"github.com/runcue/runcue/internal/api/subscription"
	"github.com/runcue/runcue/internal/parallel"
	"github.com/runcue/runcue/internal/secret"
)

// A Fleet holds a plan's changes, and all other values that are searched for credentials.
type Fleet struct {
	// Changes has the changes of each step.
	Changes [][]Change
	// Resources has the declared and the live resources. A live resource may be absent.
	Resources     []kind.Root
	Schedules     []schedule.Schedule
	Subscriptions []subscription.Subscription
	// Declared lists the credentials found in data files.
	Declared []string
}

// HideEverywhere finds the credentials in the whole fleet, and hides them in every change where they occur.
// It searches each distinct value once, and then makes two passes over the changes.
func (f Fleet) HideEverywhere() {
	if !slices.ContainsFunc(f.Changes, func(changes []Change) bool { return len(changes) > 0 }) {
		return
	}
	found, declared := search(f), newKnown(f.Declared)
	guessed := newKnown(found.parts)
	var replaced []string
	for _, changes := range f.Changes {
		for i := range changes {
			c := &changes[i]
			found.hideArgs(c.before)
			found.hideArgs(c.after)
			c.hideDeclared(declared)
			c.hideGuessed(guessed)
			if c.after.isCredential() {
				replaced = append(replaced, c.before.hiddenParts()...)
			}
		}
	}
	// A value that is replaced by a credential was a credential too, and other changes may contain a copy of it.
	former := newKnown(replaced)
	for _, changes := range f.Changes {
		for i := range changes {
			c := &changes[i]
			c.hideGuessed(former)
			c.Secret = c.before.hides() || c.after.hides()
		}
	}
}

// Secrets returns the fleet's credentials, except those that are short enough to occur by chance.
func (f Fleet) Secrets() []string {
	return slices.DeleteFunc(slices.Concat(f.Declared, search(f).parts), func(part string) bool { return len(part) < shortestPart })
}

func (c *Change) hideDeclared(credentials known) {
	was, is := c.before.hideKnown(credentials), c.after.hideKnown(credentials)
	if len(is) > 0 && !slices.Equal(was, is) { // the old credential is unknown, so it could be anywhere in the old value
		c.before.hideUnlike(c.after)
	}
}

func (c *Change) hideGuessed(credentials known) {
	// A reviewer must be able to see the image and the service account, even if some password happens to be "postgres".
	if isIdentifier(c.at) {
		return
	}
	recognised := c.after.hiddenParts()
	was, is := c.before.hideKnown(credentials), c.after.hideKnown(credentials)
	// The new credential may replace an old one that is no longer known.
	if len(is) > len(was) && !slices.Equal(recognised, c.after.hiddenParts()) {
		c.before.hideUnlike(c.after)
	}
}

// findings are the credentials in a fleet.
type findings struct {
	parts []string
	// searched is the set of name and value pairs that have been searched. Most values occur many times in a fleet.
	searched map[namedText]bool
	// args maps the listKey of a container's arguments to the spans to hide in each argument.
	// The spans are found per container, because the meaning of a flag depends on the command or the image.
	args map[string][][]secret.Span
}

func search(f Fleet) *findings {
	found := &findings{searched: map[namedText]bool{}, args: map[string][][]secret.Span{}}
	for _, suspect := range suspectsIn(f.Resources) {
		found.searchText(suspect.name, suspect.text)
	}
	for _, r := range f.Resources {
		for _, container := range kind.WorkloadOf(r).GetContainers() {
			found.searchCommandLine(container)
		}
	}
	for _, s := range f.Schedules {
		found.searchSchedule(s)
	}
	for _, s := range f.Subscriptions {
		found.searchText("", s.Path)
	}
	for _, changes := range f.Changes {
		found.parts = append(found.parts, SecretsIn(changes)...)
	}
	return found
}

// A namedText is a string value, with the name that is used to guess whether it is a credential.
type namedText struct{ name, text string }

// suspectsIn returns the distinct values in the resources that hold a credential. A large fleet has many values, so it uses all cores.
func suspectsIn(resources []kind.Root) []namedText {
	byResource := make([][]namedText, len(resources))
	var seen sync.Map
	parallel.For(len(resources), func(i int) {
		for at, text := range meaning.Texts(resources[i]) {
			value := namedText{nameOf(at), text}
			if _, isRepeat := seen.LoadOrStore(value, true); !isRepeat && len(secret.Find(value.name, text)) > 0 {
				byResource[i] = append(byResource[i], value)
			}
		}
	})
	suspects := slices.Concat(byResource...)
	slices.SortFunc(suspects, func(a, b namedText) int { return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.text, b.text)) })
	return suspects
}

func (f *findings) searchSchedule(s schedule.Schedule) {
	f.searchText("", s.Path)
	f.searchText("", s.Body)
	for _, named := range []map[string]string{s.Headers, s.Env} {
		for name, value := range named {
			f.searchText(name, value)
		}
	}
	if len(s.Args) > 0 {
		f.searchCommandLine(&runpb.Container{Args: s.Args})
	}
}

// isNew marks the name and value pair as searched, and reports whether it had not been searched before.
func (f *findings) isNew(name, value string) bool {
	key := namedText{name, value}
	seen := f.searched[key]
	f.searched[key] = true
	return !seen
}

func (f *findings) searchText(name, text string) {
	if !f.isNew(name, text) {
		return
	}
	for _, span := range secret.Find(name, text) {
		f.add(text[span.Start:span.End])
		if name != "" { // a DSN is hidden as a whole, but its password may also appear by itself
			f.searchText("", text)
		}
	}
}

func (f *findings) add(credential string) {
	f.parts = append(f.parts, credential)
	if scheme, token, _ := strings.Cut(credential, " "); slices.Contains([]string{"basic", "bearer", "token"}, strings.ToLower(scheme)) {
		f.parts = append(f.parts, token)
	}
}

func (f *findings) searchCommandLine(c *runpb.Container) {
	command := c.GetCommand()
	if len(command) == 0 { // an image's default command usually has the same name as the image
		name, _, _ := strings.Cut(c.GetImage(), "@")
		name, _, _ = strings.Cut(path.Base(name), ":")
		command = []string{name}
	}
	line, key := slices.Concat(command, c.GetArgs()), listKey(c.GetArgs())
	if !f.isNew("\x00command", listKey(line)) {
		return
	}
	if f.args[key] == nil {
		f.args[key] = make([][]secret.Span, len(c.GetArgs()))
	}
	for i, spans := range secret.FindInArgs(line) {
		if arg := i - len(command); arg >= 0 {
			f.args[key][arg] = secret.Merge(f.args[key][arg], spans)
		} else if len(c.GetCommand()) == 0 {
			continue
		}
		for _, span := range spans {
			f.add(line[i][span.Start:span.End])
		}
	}
}

// hideArgs hides the credentials that searchCommandLine found, if s is a container's argument list.
func (f *findings) hideArgs(s side) {
	if s.Type != meaning.List {
		return
	}
	for i, spans := range f.args[listKey(s.Texts)] {
		s.secrets[i] = secret.Merge(s.secrets[i], spans)
	}
}

func listKey(texts []string) string { return fmt.Sprintf("%q", texts) }
