package importer

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/invoke"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/config/graph"
	"github.com/runcue/runcue/internal/config/rules"
	"github.com/runcue/runcue/internal/convert/document"
	"github.com/runcue/runcue/internal/deploy/schedules"
	"github.com/runcue/runcue/internal/deploy/subscriptions"
	"github.com/runcue/runcue/internal/diag"
)

// This file holds what the imports of schedules and of subscriptions share.
// No message about either one quotes its request, which may contain a credential.

func (s *resource) target() invoke.Target {
	t := invoke.TargetOf(addr.Address{ID: s.ID, Number: s.number, NumberIsPlaceholder: s.number == ""}, s.spec)
	t.URLs = s.urls()
	return t
}

// hosts returns the hosts at which the resource can be called, without tags.
func (s *resource) hosts() []string {
	hosts := []string{s.target().Host()}
	for _, u := range s.urls() {
		hosts = append(hosts, strings.TrimPrefix(u, "https://"))
	}
	return slices.Compact(slices.Sorted(slices.Values(hosts)))
}

// untaggedHost returns the URL's host without its traffic tag.
func untaggedHost(u *url.URL) string {
	_, host := cutTag(strings.ToLower(u.Host))
	return host
}

// attachmentNodes returns the schedules and the subscriptions that have been written so far.
func (s *resource) attachmentNodes() []*document.Node {
	var nodes []*document.Node
	for _, f := range slices.Concat(s.own.Get(schedules.Field).Entries(), s.own.Get(subscriptions.Field).Entries()) {
		nodes = append(nodes, f.Value)
	}
	return nodes
}

// attachmentName returns the key under field for the attachment that has the ID, and would be recorded under recordID.
// That is the recorded name if there is one. Otherwise it is derived from the ID, so that the ID is the default if possible.
func (s *resource) attachmentName(field, recordID, id string) string {
	recorded := s.declared.Attachments[field]
	// An attachment that has moved to a new ID is recorded twice under one name, until the old one is deleted.
	if name := recorded[recordID].Name; name != "" && s.own.Get(field, name) == nil {
		return name
	}
	return unique(cmp.Or(strings.TrimPrefix(id, s.Name+"-"), id), func(name string) bool {
		for _, other := range recorded {
			if other.Name == name {
				return true
			}
		}
		return s.own.Get(field, name) != nil
	})
}

// unlessOwnAccount returns "" for the resource's own account, which an attachment calls as by default.
func (s *resource) unlessOwnAccount(account string) string {
	if target := s.target(); target.Account != "" && strings.EqualFold(account, target.CallerAccount("")) {
		return ""
	}
	return account
}

// vetError returns the first error that vet would report about the one attachment in own, or "".
// noun is "schedule" or "subscription", which also starts the names of the attachment's rules.
func (s *resource) vetError(noun string, own fleet.Own) string {
	alone := &fleet.Fleet{Source: pathLocator{}, Resources: []*fleet.Resource{{
		Key: s.key, Address: s.target().Address, Written: s.spec, Own: own, Source: pathLocator{},
	}}}
	for _, d := range rules.Check(alone, graph.Build(alone)) {
		switch {
		case d.Severity != diag.Error || !strings.HasPrefix(d.Rule, noun+"-"):
		case strings.HasSuffix(d.File, ".path"): // vet's message may quote the path
			return "its path breaks the rule " + d.Rule
		default:
			return d.Message
		}
	}
	return ""
}

// pathLocator is a fleet.Locator for a resource that has no source file. It returns the field's path in place of a file name.
type pathLocator struct{}

func (pathLocator) Locate(path fieldpath.Path) diag.Pos { return diag.Pos{File: path.String()} }

// callChanges maps a field in which a Diff finds a difference to a description of what an apply will change.
var callChanges = map[string]string{
	"url":            "call the service's deterministic URL, in place of a legacy or a tagged one",
	"audience":       "name the deterministic URL as its token's audience",
	"serviceAccount": "send a token, which it does not now",
	"token":          "send the kind of token that its target takes",
	"scope":          "give its token the default scope",
	"method":         "send POST",
	"state":          "be enabled again",
}

// describeChanges returns what an apply will do about the differences, as text that follows "it will".
func describeChanges(diffs []meaning.Difference) string {
	var changes []string
	for _, d := range diffs {
		changes = append(changes, cmp.Or(callChanges[d.Path[0]], "change its "+d.Path.String()))
	}
	return strings.Join(changes, ", and ")
}

// namedText returns a string whose diagnostics call it by the name.
func namedText(name, text string) *document.Node {
	return &document.Node{Kind: document.String, Text: text, Name: name}
}

func putText(n *document.Node, key, text string) {
	if text != "" {
		n.Put(namedText(key, text), key)
	}
}

func putCount(n *document.Node, count int32, path ...string) {
	if count != 0 {
		n.Put(document.Bare(strconv.Itoa(int(count))), path...)
	}
}

func putTrue(n *document.Node, isSet bool, path ...string) {
	if isSet {
		n.Put(document.Bare("true"), path...)
	}
}

func putDuration(n *document.Node, length time.Duration, path ...string) {
	if length != 0 {
		n.Put(durationNode(length), path...)
	}
}

func durationNode(length time.Duration) *document.Node {
	value := document.Text(strconv.FormatFloat(length.Seconds(), 'f', -1, 64) + "s")
	shortenDuration(value)
	return value
}
