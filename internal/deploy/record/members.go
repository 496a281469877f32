package record

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/iam"
)

// Grants lists the IAM members that runcue manages. A member of another role than the invoker's is listed with that role; see iam.Grant.
// A member is recorded before it is granted access, and stays recorded until the access is revoked.
// Otherwise a failure between the two writes would leave a grant that runcue never revokes.
type Grants struct {
	// Declared lists the members of the fields invokers and iam. Callers lists the members derived from allowCallers.
	Declared []string `json:"invokers,omitempty"`
	Callers  []string `json:"callers,omitempty"`
	// AttachmentMembers lists the identities that attachments, such as schedules, use to call the resource.
	AttachmentMembers []string `json:"attachmentMembers,omitempty"`
	// Preexisting lists the Callers and AttachmentMembers that had access before runcue needed to grant it.
	// runcue never revokes their access.
	Preexisting []string `json:"preexisting,omitempty"`
	// CallerLocations maps each member of Callers to the locations, as PROJECT/REGION, of the callers that ran as that member.
	CallerLocations map[string][]string `json:"callerLocations,omitempty"`
	// Ungranted lists the unmanaged members whose initial grant is still pending.
	// An unmanaged member is granted access only once, when the resource is created.
	Ungranted []string `json:"ungranted,omitempty"`
	// RevokedAt is when a member was last revoked. IAM may take minutes to enforce that.
	RevokedAt time.Time `json:"revokedAt,omitzero"`
}

// Members returns the Declared members, the Callers and the AttachmentMembers, sorted.
func (g Grants) Members() []string {
	return sortedSet(slices.Concat(g.Declared, g.Callers, g.AttachmentMembers))
}

// Unrecorded returns the given members that are not in the record. No plan would ever revoke them.
func (g Grants) Unrecorded(members []string) []string { return iam.Without(members, g.Members()) }

// Only returns the grants restricted to the given members.
func (g Grants) Only(members []string) Grants {
	part := Grants{
		Declared: iam.Intersect(g.Declared, members), Callers: iam.Intersect(g.Callers, members),
		AttachmentMembers: iam.Intersect(g.AttachmentMembers, members), Preexisting: iam.Intersect(g.Preexisting, members),
	}
	for _, member := range part.Callers {
		part.addLocations(member, g.CallerLocations[member])
	}
	return part
}

// With returns the grants with the other's members added.
func (g Grants) With(other Grants) Grants {
	g.Declared, g.Callers = slices.Concat(g.Declared, other.Declared), slices.Concat(g.Callers, other.Callers)
	g.AttachmentMembers = slices.Concat(g.AttachmentMembers, other.AttachmentMembers)
	g.Preexisting, g.CallerLocations = slices.Concat(g.Preexisting, other.Preexisting), maps.Clone(g.CallerLocations)
	for member, locations := range other.CallerLocations {
		g.addLocations(member, locations)
	}
	return g
}

// Without returns the grants after the members have been revoked at the given time.
func (g Grants) Without(members []string, revokedAt time.Time) Grants {
	rest := g.Only(iam.Without(g.Members(), members))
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
