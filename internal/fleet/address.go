package fleet

import (
	"regexp"
	"strings"
)

// A Location is a project and a region: the unit of listing and of quota.
type Location struct {
	Project string
	Region  string
}

// AllRegions stands for every region of a project.
const AllRegions = "-"

// Describe names the location in a message.
func (l Location) Describe() string {
	if l.Region == AllRegions {
		return "project " + l.Project
	}
	return l.Project + "/" + l.Region
}

// Parent returns the resource name, "projects/P/locations/R".
func (l Location) Parent() string { return "projects/" + l.Project + "/locations/" + l.Region }

// An ID identifies a Cloud Run service.
type ID struct {
	Location
	Name string
}

// Resource returns the resource name, "projects/P/locations/R/services/N".
func (id ID) Resource() string { return id.Parent() + "/services/" + id.Name }

// ParseID reads a service's resource name.
func ParseID(resource string) (ID, bool) {
	s := strings.Split(resource, "/")
	if len(s) != 6 || s[0] != "projects" || s[2] != "locations" || s[4] != "services" {
		return ID{}, false
	}
	return ID{Location{s[1], s[3]}, s[5]}, true
}

// An Address is an ID with the project number, which is all that a URL needs.
type Address struct {
	ID
	Number string
	// StandIn is set when the number is not known and Number is made up.
	StandIn bool
}

// Host returns the host of the deterministic URL.
func (a Address) Host() string { return a.Name + "-" + a.Number + "." + a.Region + ".run.app" }

var hostForm = regexp.MustCompile(`^([^.]+)-(\d+)\.([^.]+)\.run\.app$`)

// ParseHost reads the host of a deterministic URL, which gives all of an address but the project's ID.
func ParseHost(host string) (Address, bool) {
	m := hostForm.FindStringSubmatch(host)
	if m == nil {
		return Address{}, false
	}
	return Address{ID: ID{Location{Region: m[3]}, m[1]}, Number: m[2]}, true
}

// URL returns the deterministic URL.
func (a Address) URL() string { return "https://" + a.Host() }

// TagURL returns the deterministic URL of a traffic tag.
func (a Address) TagURL(tag string) string { return "https://" + tag + "---" + a.Host() }

// NumberIn returns the project number in the service's deterministic URL, or ""
// if that is not among the URLs.
func (id ID) NumberIn(urls []string) string {
	for _, url := range urls {
		rest, named := strings.CutPrefix(url, "https://"+id.Name+"-")
		number, placed := strings.CutSuffix(rest, "."+id.Region+".run.app")
		if named && placed && IsNumber(number) {
			return number
		}
	}
	return ""
}

// IsNumber reports whether text has the form of a project number.
func IsNumber(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }
