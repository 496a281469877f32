package addr

import (
	"regexp"
	"strings"

	"github.com/runcue/runcue/internal/api/kind"
)

// The parts and limits of a service's host name.
const (
	Domain       = ".run.app"
	TagSeparator = "---" // between a traffic tag and the rest of its host
	LongestLabel = 63    // the maximum length of a DNS label
	// LongestNameWithTag is the maximum combined length of a service's name and a traffic tag.
	LongestNameWithTag = 46
)

// An Address is an ID plus the project number. It is enough to compute a service's URL.
type Address struct {
	ID
	Number string
	// NumberIsPlaceholder is set when the number is not known and Number is made up.
	NumberIsPlaceholder bool
}

// Label returns the first DNS label of the deterministic URL's host.
func (a Address) Label() string { return a.Name + "-" + a.Number }

// Host returns the host of the deterministic URL.
func (a Address) Host() string { return a.Label() + "." + a.Region + Domain }

// URL returns the deterministic URL.
func (a Address) URL() string { return "https://" + a.Host() }

// TagLabel returns the first DNS label of a traffic tag's host.
func (a Address) TagLabel(tag string) string { return tag + TagSeparator + a.Label() }

// TagURL returns the deterministic URL of a traffic tag.
func (a Address) TagURL(tag string) string { return "https://" + tag + TagSeparator + a.Host() }

var hostForm = regexp.MustCompile(`^([^.]+)-(\d+)\.([^.]+)\.run\.app$`)

// ParseHost parses the host of a deterministic URL. The host does not contain the project ID, so Project is left empty.
func ParseHost(host string) (Address, bool) {
	m := hostForm.FindStringSubmatch(host)
	if m == nil {
		return Address{}, false
	}
	return Address{ID: ID{kind.Service, Location{Region: m[3]}, m[1]}, Number: m[2]}, true
}

// NumberIn looks for the service's deterministic URL in urls and returns its project number, or "" if there is no such URL.
func (id ID) NumberIn(urls []string) string {
	for _, url := range urls {
		a, ok := ParseHost(strings.TrimPrefix(url, "https://"))
		if ok && a.Name == id.Name && a.Region == id.Region {
			return a.Number
		}
	}
	return ""
}
