package record

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/iam"
)

// Grants lists the IAM members that runcue is responsible for. A member is recorded before it is granted access, and
// stays recorded until that is revoked. Otherwise a failure between the two writes would leave the grant in place for good.
type Grants struct {
	// Invokers holds the members that invokers declared, and Callers those that allowCallers derived.
	Invokers []string `json:"invokers,omitempty"`
	Callers  []string `json:"callers,omitempty"`
	// AttachmentMembers holds the members that attachments, such as schedules, call as.
	AttachmentMembers []string `json:"attachmentMembers,omitempty"`
	// Preexisting holds those of Callers and AttachmentMembers that already had access. runcue never revokes it.
	Preexisting []string `json:"preexisting,omitempty"`
	// CallerLocations holds, for each of Callers, each PROJECT/REGION that such a caller was in.
	CallerLocations map[string][]string `json:"callerLocations,omitempty"`
	// Ungranted holds the unmanaged members that still wait for the one grant that they get when the resource is created.
	Ungranted []string `json:"ungranted,omitempty"`
	// RevokedAt is when a member was last revoked. IAM may take minutes to enforce that.
	RevokedAt time.Time `json:"revokedAt,omitzero"`
}

// Members returns the Invokers, the Callers and the AttachmentMembers, sorted.
func (g Grants) Members() []string {
	return sortedSet(slices.Concat(g.Invokers, g.Callers, g.AttachmentMembers))
}

// Unrecorded returns those of the members that the record lacks. No plan would ever revoke them.
func (g Grants) Unrecorded(members []string) []string { return iam.Without(members, g.Members()) }

// Only returns the part of the grants that concerns the members.
func (g Grants) Only(members []string) Grants {
	part := Grants{
		Invokers: iam.Among(g.Invokers, members), Callers: iam.Among(g.Callers, members),
		AttachmentMembers: iam.Among(g.AttachmentMembers, members), Preexisting: iam.Among(g.Preexisting, members),
	}
	for _, member := range part.Callers {
		part.addLocations(member, g.CallerLocations[member])
	}
	return part
}

// With returns the grants with the other's members added.
func (g Grants) With(other Grants) Grants {
	g.Invokers, g.Callers = slices.Concat(g.Invokers, other.Invokers), slices.Concat(g.Callers, other.Callers)
	g.AttachmentMembers = slices.Concat(g.AttachmentMembers, other.AttachmentMembers)
	g.Preexisting, g.CallerLocations = slices.Concat(g.Preexisting, other.Preexisting), maps.Clone(g.CallerLocations)
	for member, locations := range other.CallerLocations {
		g.addLocations(member, locations)
	}
	return g
}

// Without returns the grants after the members have been revoked at the given time.
func (g Grants) Without(members []string, revokedAt time.Time) Grants {
	staying := iam.Without(g.Members(), members)
	if len(staying) == len(g.Members()) {
		return g
	}
	rest := g.Only(staying)
	rest.Ungranted, rest.RevokedAt = g.Ungranted, revokedAt
	return rest
}

// AddCaller records a member that allowCallers derived, and the locations of the callers that run as it.
func (g *Grants) AddCaller(member string, locations []addr.Location) {
	g.Callers = append(g.Callers, member)
	var texts []string
	for _, l := range locations {
		texts = append(texts, l.Project+"/"+l.Region)
	}
	g.addLocations(member, texts)
}

func (g *Grants) addLocations(member string, locations []string) {
	if len(locations) == 0 {
		return
	}
	if g.CallerLocations == nil {
		g.CallerLocations = map[string][]string{}
	}
	g.CallerLocations[member] = sortedSet(slices.Concat(g.CallerLocations[member], locations))
}

// LocationsOf returns the recorded locations of the callers that ran as the member.
func (g Grants) LocationsOf(member string) []addr.Location {
	var locations []addr.Location
	for _, text := range g.CallerLocations[member] {
		project, region, _ := strings.Cut(text, "/")
		locations = append(locations, addr.Location{Project: project, Region: region})
	}
	return locations
}
