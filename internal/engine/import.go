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
	"github.com/runcue/runcue/internal/diag"
	"github.com/runcue/runcue/internal/google/transport"
)

// ImportLive builds a fleet from the live resources in the scope's project and the given regions, with their schedules and
// subscriptions. If only is not empty, it imports just the resources that match. The fleet is nil if there are errors.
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
	// So far, each diagnostic is about a kind that could not be listed.
	omitted := importer.Omitted{MayBeMore: len(diags) > 0}
	originals, omitted.Known = selectOriginals(originals, only, &diags)
	if diags.HasErrors() {
		return nil, diags
	}
	related, err := conn.readRelated(ctx, originals, locations, &diags)
	if err != nil {
		return nil, withError(diags, err)
	}
	f, more := importer.Import(originals, omitted, scope, related)
	return f, append(diags, more...)
}

// listOriginals lists the resources of every kind. If permission is denied for jobs or worker pools, it warns and skips them.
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
	// The API's list order is unspecified. The sort is stable because the importer breaks ties between regions by taking the first.
	slices.SortStableFunc(originals, func(a, b importer.Original) int { return strings.Compare(a.Name, b.Name) })
	return originals, nil
}

// ImportFiles builds a fleet from the resources in the files. The file "-" is stdin.
// If only is not empty, it imports just the resources that match. The scope supplies values that the files omit.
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
	f, more := importer.Import(originals, importer.Omitted{Known: others, MayBeMore: true}, scope, importer.Related{})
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

// selectOriginals splits the originals by whether they match a pattern in only. It reports each pattern that matches nothing.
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
	*diags = append(*diags, unmatched(only, names, func(pattern string) string { return diag.DidYouMean(pattern, names) })...)
	return selected, others
}
