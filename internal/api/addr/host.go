package addr

import (
	"regexp"
	"strings"

	"github.com/runcue/runcue/internal/api/kind"
)

// What a service's hosts are made of.
const (
	Domain       = ".run.app"
	TagSeparator = "---" // between a traffic tag and the rest of its host
	LongestLabel = 63    // DNS allows no more before the first dot
	// LongestNameWithTag is how many characters a service's name and one of its tags may have together.
	LongestNameWithTag = 46
)

// An Address is an ID with the project number, which is all that a service's URL needs.
type Address struct {
	ID
	Number string
	// NumberIsPlaceholder is set when the number is not known and Number is made up.
	NumberIsPlaceholder bool
}

// Label returns what stands before the first dot of the deterministic URL's host.
func (a Address) Label() string { return a.Name + "-" + a.Number }

// Host returns the host of the deterministic URL.
func (a Address) Host() string { return a.Label() + "." + a.Region + Domain }

// URL returns the deterministic URL.
func (a Address) URL() string { return "https://" + a.Host() }

// TagLabel returns what stands before the first dot of a traffic tag's host.
func (a Address) TagLabel(tag string) string { return tag + TagSeparator + a.Label() }

// TagURL returns the deterministic URL of a traffic tag.
func (a Address) TagURL(tag string) string { return "https://" + tag + TagSeparator + a.Host() }

var hostForm = regexp.MustCompile(`^([^.]+)-(\d+)\.([^.]+)\.run\.app$`)

// ParseHost reads the host of a deterministic URL, which gives all of an address but the project's ID.
func ParseHost(host string) (Address, bool) {
	m := hostForm.FindStringSubmatch(host)
	if m == nil {
		return Address{}, false
	}
	return Address{ID: ID{kind.Service, Location{Region: m[3]}, m[1]}, Number: m[2]}, true
}

// NumberIn returns the project number in the service's deterministic URL, or ""
// if that is not among the URLs.
func (id ID) NumberIn(urls []string) string {
	for _, url := range urls {
		a, ok := ParseHost(strings.TrimPrefix(url, "https://"))
		if ok && a.Name == id.Name && a.Region == id.Region {
			return a.Number
		}
	}
	return ""
}
