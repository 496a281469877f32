// Package addr identifies resources by project, region and name, and derives a service's hosts and URLs from its address.
package addr

import (
	"path"
	"regexp"
	"strings"

	"github.com/runcue/runcue/internal/api/kind"
)

// A Location is a project and a region. API quotas apply per location.
type Location struct {
	Project string
	Region  string
}

// These special values can appear in place of a region.
const (
	AllRegions = "-"      // in a listing, every region of a project
	Global     = "global" // where multi-region services live
)

// SpansRegions reports whether the name is AllRegions or Global.
func SpansRegions(region string) bool { return region == AllRegions || region == Global }

var (
	projectForm = regexp.MustCompile(`^([a-z0-9][a-z0-9.-]*:)?[a-z0-9]([a-z0-9-]*[a-z0-9])?$`) // old projects have a domain
	regionForm  = regexp.MustCompile(`^[a-z]+(-[a-z]+)+\d+$`)
)

// IsProject reports whether text has the form of a project's ID or number.
func IsProject(text string) bool { return projectForm.MatchString(text) }

// IsRegion reports whether text has the form of a region's name.
func IsRegion(text string) bool { return regionForm.MatchString(text) }

// IsNumber reports whether text has the form of a project number.
func IsNumber(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

// Describe names the location in a message.
func (l Location) Describe() string {
	if l.Region == AllRegions {
		return "project " + l.Project
	}
	return l.Project + "/" + l.Region
}

// Parent returns the resource name, "projects/P/locations/R".
func (l Location) Parent() string { return "projects/" + l.Project + "/locations/" + l.Region }

// A Collection is the resources of one kind in one location. One List request covers one collection.
type Collection struct {
	Kind *kind.Kind
	Location
}

// An ID identifies a resource.
type ID struct {
	Kind *kind.Kind
	Location
	Name string
}

// FullName returns the resource name, such as "projects/P/locations/R/services/N".
func (id ID) FullName() string { return id.Parent() + "/" + id.Kind.Collection + "/" + id.Name }

// Collection returns the collection that the resource is in.
func (id ID) Collection() Collection { return Collection{id.Kind, id.Location} }

// Compare orders IDs by their full names.
func Compare(a, b ID) int { return strings.Compare(a.FullName(), b.FullName()) }

// ParseID parses the full name of a resource of any kind.
func ParseID(fullName string) (ID, bool) {
	s := strings.Split(fullName, "/")
	if len(s) != 6 || s[0] != "projects" || s[2] != "locations" {
		return ID{}, false
	}
	for _, k := range kind.All {
		if k.Collection == s[4] {
			return ID{k, Location{s[1], s[3]}, s[5]}, true
		}
	}
	return ID{}, false
}

// ShortName returns the last segment of a full name, or "" if the name is empty.
func ShortName(fullName string) string {
	if fullName == "" {
		return ""
	}
	return path.Base(fullName)
}

// An execution started by an execution token is named JOB-TOKEN. That name is limited to 63 characters.
const (
	TokenLength         = 10
	LongestJobWithToken = 63 - len("-") - TokenLength
)
