package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/iam"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/deploy/access"
	"github.com/runcue/runcue/internal/deploy/change"
	"github.com/runcue/runcue/internal/deploy/merge"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/rollout"
	"github.com/runcue/runcue/internal/deploy/snapshot"
)

// This file holds the notes and warnings that concern a step as a whole. Each part of the planner adds its own.

// metadataNotes describes the changes to runcue's label and record. The plan's digest covers
// them, so a reviewer must see them. It leaves out anything that the step's changes already show.
func (in *intent) metadataNotes(r snapshot.Resource, final record.Record, changes []change.Change) []string {
	var notes []string
	if r.Exists() && in.Fleet.Name != "" && snapshot.FleetOf(r.Live) == "" {
		notes = append(notes, "joins fleet "+in.Fleet.Name+", so --prune deletes it once it leaves the configuration")
	}
	if final.PreventDelete && !r.Record.PreventDelete {
		notes = append(notes, "is marked preventDelete")
	}
	if final.ExclusiveInvokers != r.Record.ExclusiveInvokers && r.Exists() {
		notes = append(notes, fmt.Sprintf("exclusiveInvokers becomes %t", final.ExclusiveInvokers))
	}
	before, after := managedPaths(r.Record), managedPaths(final)
	if taken := unshown(after, before, changes); len(taken) > 0 {
		notes = append(notes, "runcue now manages "+strings.Join(taken, ", "))
	}
	if given := unshown(before, after, changes); len(given) > 0 {
		notes = append(notes, "runcue no longer manages "+strings.Join(given, ", "))
	}
	for _, member := range iam.Without(final.Preexisting, r.Record.Preexisting) {
		notes = append(notes, iam.DescribeGrant(member)+" already has access, so runcue leaves that grant to its owner")
	}
	return notes
}

// recordNote explains why the plan says "adopt" for a resource that runcue already manages.
func recordNote(stored, final record.Record) string {
	const note = "runcue already manages it, and only updates its own annotation"
	if !maps.EqualFunc(stored.CallerLocations, final.CallerLocations, slices.Equal) {
		return note + ", which lists the regions of its callers"
	}
	return note
}

// managedPaths returns the sorted paths of the fields, tags, attachments and members that the record lists as managed.
func managedPaths(r record.Record) []string {
	paths := slices.Clone(r.Fields)
	for _, tag := range r.Tags {
		paths = append(paths, "traffic."+tag)
	}
	for field, attachments := range r.Attachments {
		for _, a := range attachments {
			paths = append(paths, fieldpath.Path{field, a.Name}.String())
		}
	}
	for _, member := range iam.Without(r.Members(), r.Preexisting) {
		paths = append(paths, access.GrantPath(member))
	}
	slices.Sort(paths)
	return paths
}

// unshown returns the paths that are not in others, which must be sorted. It leaves out a path
// if there is a change to that path, to one of its parents or to one of its children.
func unshown(paths, others []string, changes []change.Change) []string {
	changed := map[string]bool{}
	for _, c := range changes {
		changed[c.Path] = true
	}
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		_, found := slices.BinarySearch(others, path)
		return found || changed[path] || slices.ContainsFunc(changes, func(c change.Change) bool {
			return strings.HasPrefix(c.Path, path+".") || strings.HasPrefix(path, c.Path+".")
		})
	})
}

func (in *intent) warnings(p parts, step *Step, final record.Record) []string {
	var ofRun []string
	if p.run != nil {
		ofRun = p.run.Warnings
	}
	r := p.resource
	warnings := slices.Concat(
		p.wanted.Warnings, p.decision.Warnings, p.attachments.Warnings, ofRun, []string{stateWarning(p, step)}, in.ownershipWarnings(r, final),
	)
	warnIf := func(condition bool, format string, args ...any) {
		if condition {
			warnings = append(warnings, fmt.Sprintf(format, args...))
		}
	}
	warnIf(step.NewRevision && revisionIsUncertain(p), "if the server's default is the present value, no revision results")
	warnIf(step.Spec.RevertsOthers, "this undoes changes made outside runcue; the last write was by %s", snapshot.LastWriter(r.Live))
	warnings = append(warnings, p.rollout.Warnings...)
	warnIf(in.NoTraffic && step.Run != nil, "--no-traffic cannot pause a job: it runs now")
	deferred := slices.Concat(p.deferred, p.attachments.Deferred, p.access.Deferred)
	warnIf(len(deferred) > 0, "these wait for the promotion: %s", strings.Join(deferred, ", "))
	warnings = append(warnings, p.access.Warnings...)

	// The new revision may bring the checks that the wider access relies on.
	widens := slices.ContainsFunc(step.Access.Grant, iam.IsPublic) || len(iam.Widened(r.Spec, p.wanted.Spec)) > 0
	older := p.rollout.Routing.Split.Revisions()
	warnIf(widens && step.NewRevision && step.Rollout.Action == rollout.Done && len(older) > 0,
		"the wider access also applies to %s, which keeps its traffic and lacks this change", strings.Join(older, " and "))
	return slices.DeleteFunc(warnings, func(w string) bool { return w == "" })
}

// revisionIsUncertain reports whether the template changes only by resetting values whose defaults runcue cannot know.
func revisionIsUncertain(p parts) bool {
	isCertain := func(d meaning.Difference) bool {
		return meaning.TemplatePath.Covers(d.Path) && (d.After.Present() || !merge.DefaultVaries(p.resource.Resource, d.Path))
	}
	return p.situation.revision() == changedRevision && !slices.ContainsFunc(p.diffs, isCertain)
}

func stateWarning(p parts, step *Step) string {
	switch r := p.resource; {
	case !r.Exists(), step.Run != nil && step.Run.WaitFor != "": // the run has its own warning
	case r.Seen.Status == readiness.Reconciling:
		return "a rollout is in progress: apply waits for it"
	case r.Seen.Status.Failed() && p.decision.Blocked == "":
		return "the last rollout failed: " + readiness.Reason(r.Live)
	case step.Spec.URLIsDeferred:
		return "other services refer to its URL, which stays switched off until the promotion"
	case step.Spec.ReferredURL != "" && kind.AsService(p.wanted.Spec).GetDefaultUriDisabled():
		return "other services refer to its URL, which is switched off; declare defaultUriDisabled: false"
	}
	return ""
}

func (in *intent) ownershipWarnings(r snapshot.Resource, final record.Record) []string {
	var warnings []string
	if owner := snapshot.FleetOf(r.Live); owner != "" && owner != in.Fleet.Name {
		warnings = append(warnings, fmt.Sprintf("it is taken over from fleet %q", owner))
	}
	if r.Record.PreventDelete && !final.PreventDelete {
		warnings = append(warnings, "it is no longer marked preventDelete")
	}
	switch r.Record.Origin {
	case record.Damaged:
		warnings = append(warnings, "the annotation "+meaning.RecordAnnotation+
			" is damaged: it is written again, and what was declared before is treated as someone else's")
	case record.Copied:
		warnings = append(warnings,
			fmt.Sprintf("it is a copy of %s, so what runcue recorded for that %s is dropped", r.Record.CopiedFrom, r.Kind.Noun))
	}
	return warnings
}
