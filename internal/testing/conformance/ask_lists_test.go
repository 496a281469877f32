package conformance

import (
	"errors"
	"path"
	"slices"
	"strings"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/api/iterator"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// listEverywhere reads one page of the services in all regions, and returns the regions that were unreachable.
func listEverywhere(p *probe) ([]string, error) {
	list := p.services.ListServices(p.ctx, &runpb.ListServicesRequest{Parent: "projects/" + p.site.project + "/locations/-"})
	if _, err := list.Next(); err != nil && !errors.Is(err, iterator.Done) {
		return nil, err
	}
	page, _ := list.Response.(*runpb.ListServicesResponse)
	return page.GetUnreachable(), nil
}

func askNoWildcardLocation(p *probe) answer {
	_, err := listEverywhere(p)
	switch status.Code(err) {
	case codes.OK:
		return off("a list of location - answered")
	case codes.InvalidArgument:
		return on("a list of location - answered InvalidArgument")
	}
	return neither("a list of location - %s", outcomeOf(err))
}

func askUnreachableFullNames(p *probe) answer {
	unreachable, err := listEverywhere(p)
	if status.Code(err) == codes.InvalidArgument {
		return inconclusive("location - cannot be listed")
	}
	p.check(err)
	switch {
	case len(unreachable) == 0:
		return inconclusive("every region was reachable")
	case regionForm.MatchString(unreachable[0]):
		return off("unreachable has %s", unreachable[0])
	case strings.HasPrefix(unreachable[0], "projects/"):
		return on("unreachable has %s", unreachable[0])
	}
	return neither("unreachable has %s", unreachable[0])
}

// askReverseLists lists revisions, because that list contains only resources that this run created.
func askReverseLists(p *probe) answer {
	oldestFirst := []string{path.Base(p.createService(hello("1")).GetLatestCreatedRevision())}
	for _, release := range []string{"2", "3"} {
		oldestFirst = append(oldestFirst, path.Base(p.updateService(hello(release)).GetLatestCreatedRevision()))
	}
	var listed []string
	for revision, err := range p.revisions.ListRevisions(p.ctx, &runpb.ListRevisionsRequest{Parent: p.name()}).All() {
		p.check(err)
		listed = append(listed, path.Base(revision.GetName()))
	}
	newestFirst := slices.Clone(oldestFirst)
	slices.Reverse(newestFirst)
	switch {
	case slices.Equal(listed, newestFirst):
		return off("revisions are listed newest first")
	case slices.Equal(listed, oldestFirst):
		return on("revisions are listed oldest first")
	}
	return neither("revisions are listed as %v", listed)
}
