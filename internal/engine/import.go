package engine

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/convert/document"
	"github.com/runcue/runcue/internal/convert/importer"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/schedules"
	"github.com/runcue/runcue/internal/diag"
	"github.com/runcue/runcue/internal/google/cloudscheduler"
	"github.com/runcue/runcue/internal/google/transport"
)

// ImportLive makes a fleet of the live resources of the scope's project in the regions,
// or of those that only names, with their schedules. The fleet is nil if there are errors.
func ImportLive(ctx context.Context, target Target, scope meaning.Scope, regions, only []string) (*importer.Fleet, diag.List) {
	conn, err := target.connect(ctx, nil)
	if err != nil {
		return nil, withError(nil, err)
	}
	defer conn.close()
	var locations []addr.Location
	for _, region := range slices.Compact(slices.Sorted(slices.Values(regions))) {
		locations = append(locations, addr.Location{Project: scope.Project, Region: region})
	}
	var diags diag.List
	originals, err := conn.listOriginals(ctx, locations, &diags)
	if err != nil {
		return nil, withError(diags, err)
	}
	omitted := importer.Omitted{MayBeMore: len(diags) > 0} // each is about a kind that could not be listed
	originals, omitted.Known = selectOriginals(originals, only, &diags)
	if diags.HasErrors() {
		return nil, diags
	}
	scheduler, err := conn.listSchedulerJobs(ctx, scheduleLocations(originals, locations), &diags)
	if err != nil {
		return nil, withError(diags, err)
	}
	f, more := importer.Import(originals, omitted, scope, scheduler)
	return f, append(diags, more...)
}

// listOriginals reads the resources of every kind. Someone who may list only services gets those, with a warning.
func (c connection) listOriginals(ctx context.Context, locations []addr.Location, diags *diag.List) ([]importer.Original, error) {
	var originals []importer.Original
	for _, l := range locations {
		for _, k := range kind.All {
			resources, err := c.client.List(ctx, k, l)
			if k != kind.Service && transport.Is(err, codes.PermissionDenied) {
				diags.Warnf(importer.RuleSkipped, diag.Pos{}, "", "%v", err)
			} else if err != nil {
				return nil, err
			}
			for _, live := range resources {
				id := addr.ID{Kind: k, Location: l, Name: addr.ShortName(live.GetName())}
				originals = append(originals, importer.Original{ID: id, Root: live, Live: true})
			}
		}
	}
	// The API lists in no fixed order, and a tie between regions goes to the first.
	slices.SortStableFunc(originals, func(a, b importer.Original) int { return strings.Compare(a.Name, b.Name) })
	return originals, nil
}

// scheduleLocations returns where to look for the originals' schedules: in the given locations and those on record.
func scheduleLocations(originals []importer.Original, given []addr.Location) []addr.Location {
	if !slices.ContainsFunc(originals, func(o importer.Original) bool { return o.Kind.HasOwn("schedules") }) {
		return nil
	}
	locations := slices.Clone(given)
	for _, o := range originals {
		for _, id := range schedules.RecordedIDs(o.Project, record.Of(o.Root).Attachments) {
			if !slices.Contains(locations, id.Location) {
				locations = append(locations, id.Location)
			}
		}
	}
	return locations
}

// listSchedulerJobs passes over a location in which Scheduler is not offered, is not enabled, or refuses the caller.
func (c connection) listSchedulerJobs(ctx context.Context, locations []addr.Location, diags *diag.List) (importer.SchedulerJobs, error) {
	listed := importer.SchedulerJobs{}
	for _, l := range locations {
		jobs, err := c.scheduler.List(ctx, l)
		switch {
		case err == nil:
			listed[l] = jobs
		case errors.Is(err, cloudscheduler.ErrNoRegion):
			diags.Notef(importer.RuleSkipped, diag.Pos{}, "", "%s has no Cloud Scheduler; to find schedules elsewhere, add their --region", l.Region)
		case transport.Denied(err):
			diags.Warnf(importer.RuleSkipped, diag.Pos{}, "", "%v", err)
		case transport.Is(err, codes.PermissionDenied): // as when the API is disabled
			diags.Notef(importer.RuleSkipped, diag.Pos{}, "", "%v", err)
		default:
			return nil, err
		}
	}
	return listed, nil
}

// ImportFiles makes a fleet of the resources in the files, or of those that only
// names. The file "-" is stdin. The scope supplies what the files do not say.
// The fleet is nil if there are errors.
func ImportFiles(files []string, stdin io.Reader, scope meaning.Scope, only []string) (*importer.Fleet, diag.List) {
	var originals []importer.Original
	var diags diag.List
	for _, file := range files {
		found, more := readOriginals(file, stdin)
		originals = append(originals, found...)
		diags = append(diags, more...)
	}
	diags = slices.DeleteFunc(diags, func(d diag.Diagnostic) bool { return d.Service != "" && !selects(only, d.Service) })
	if diags.HasErrors() {
		return nil, diags
	}
	originals, others := selectOriginals(originals, only, &diags)
	if diags.HasErrors() {
		return nil, diags
	}
	f, more := importer.Import(originals, importer.Omitted{Known: others, MayBeMore: true}, scope, nil)
	return f, append(diags, more...)
}

func readOriginals(file string, stdin io.Reader) ([]importer.Original, diag.List) {
	if file == "-" {
		return importer.Read("<stdin>", stdin)
	}
	f, err := os.Open(file)
	if err != nil {
		var diags diag.List
		diags.Errorf(document.RuleSyntax, diag.Pos{File: file}, "", "%v", errors.Unwrap(err))
		return nil, diags
	}
	defer f.Close()
	return importer.Read(file, f)
}

// selectOriginals parts those that only names from the others, and reports each pattern that names none.
func selectOriginals(originals []importer.Original, only []string, diags *diag.List) (selected, others []importer.Original) {
	var names []string
	for _, o := range originals {
		names = append(names, o.Name)
		if selects(only, o.Name) {
			selected = append(selected, o)
		} else {
			others = append(others, o)
		}
	}
	*diags = append(*diags, unmatched(only, names)...)
	return selected, others
}
