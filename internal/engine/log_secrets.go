package engine

import (
	"maps"
	"slices"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/deploy/change"
	"github.com/runcue/runcue/internal/deploy/rollout"
	"github.com/runcue/runcue/internal/google/logging"
	"github.com/runcue/runcue/internal/secret"
)

// secretsWith returns the values that a plan would hide in the configuration and in the given live resources.
func (c compiled) secretsWith(live []kind.Root) []string {
	if c.isUnconfigured() {
		return change.SecretsOf(nil, live...)
	}
	specs := slices.Clone(live)
	for _, r := range c.fleet.Resources {
		if r.Written != nil {
			specs = append(specs, r.Written)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(change.SecretsOf(c.from.source.Credentials(), specs...))))
}

// storedMessage returns a release's message as it is stored: without the fleet's credentials, and cut to size.
func (r *liveReader) storedMessage(c compiled, message string) string {
	if message == "" {
		return ""
	}
	secrets := c.secretsWith(slices.Collect(maps.Values(r.inventory.Resources)))
	message = change.HideKnown(message, secrets)
	return rollout.Shorten(message)
}

// specWith wraps the containers of a revision or an execution, so that they can be searched for credentials.
func specWith(containers []*runpb.Container) kind.Root {
	return &runpb.Job{Template: &runpb.ExecutionTemplate{Template: &runpb.TaskTemplate{Containers: containers}}}
}

// hideInEntries replaces the secrets, and anything else that looks like a credential. It changes the entries in place.
func hideInEntries(entries []logging.Entry, secrets []string) []logging.Entry {
	var places []*string
	for i := range entries {
		e := &entries[i]
		places = append(places, &e.Message)
		if e.Request != nil {
			places = append(places, &e.Request.URL)
		}
		for j := range e.Fields {
			f := &e.Fields[j]
			if slices.Contains(secret.Find(f.Name, f.Value), secret.Span{Start: 0, End: len(f.Value)}) {
				f.Value = secret.Hidden // the name alone can mark a value as a credential
			}
			places = append(places, &f.Name, &f.Value)
		}
	}
	texts := make([]string, len(places))
	for i, place := range places {
		texts[i] = *place
	}
	for i, text := range change.HideIn(texts, secrets) {
		*places[i] = text
	}
	return entries
}
