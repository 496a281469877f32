// Package invoke describes a service or a job as the target of calls from another Google product, such as Cloud Scheduler or Pub/Sub.
// It does no I/O.
package invoke

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
)

// A Target is the resource that a schedule or a subscription belongs to.
type Target struct {
	addr.Address
	// URLs lists the URLs of the live service, including the legacy URL.
	URLs []string
	// Account is the service account that the target declares, or "".
	Account string
	// Container is the name of the main container, or "" if it has no name.
	Container string
	// Timeout is how long a service may take to answer a request.
	Timeout time.Duration
}

// TargetOf returns the target with the address and the spec. The spec may be absent.
func TargetOf(a addr.Address, spec kind.Root) Target {
	service, workload := kind.AsService(spec), kind.WorkloadOf(spec)
	return Target{
		Address: a, URLs: service.GetUrls(), Account: workload.GetServiceAccount(), Container: kind.Main(workload).GetName(),
		Timeout: cmp.Or(service.GetTemplate().GetTimeout().AsDuration(), meaning.DefaultTimeout),
	}
}

// CallerAccount returns the email of the account that calls the target: the declared one, or else the target's own.
// It returns "" if neither is declared.
func (t Target) CallerAccount(declared string) string {
	return meaning.Scope{Project: t.Project}.Account(cmp.Or(declared, t.Account))
}

// IsAt reports whether the URI points at the service, or at one of its tags.
func (t Target) IsAt(uri string) bool {
	called, err := url.Parse(uri)
	if err != nil {
		return false
	}
	host := strings.ToLower(called.Host)
	_, untagged, _ := strings.Cut(host, addr.TagSeparator)
	return t.hasHost(host) || t.hasHost(untagged)
}

func (t Target) hasHost(host string) bool {
	a, deterministic := addr.ParseHost(host)
	return deterministic && a.Name == t.Name && a.Region == t.Region && t.MayBeIn(a.Number) || slices.Contains(t.URLs, "https://"+host)
}

// MayBeIn reports whether the target could be in the project, given as an ID or a number.
// If the target's project number is unknown, any number matches.
// The caller is in the target's project, so the number most likely belongs to that project.
func (t Target) MayBeIn(project string) bool {
	return project == t.Project || project == t.Number || addr.IsNumber(project) && (t.NumberIsPlaceholder || t.Number == "")
}

var originForm = regexp.MustCompile(`^[^/]*//[^/?]*`)

// SplitURI splits a URI into its scheme and host, and the rest. The rest always starts with a slash.
func SplitURI(uri string) (origin, path string) {
	origin = originForm.FindString(uri)
	return origin, "/" + strings.TrimPrefix(uri[len(origin):], "/")
}

// IsReachable reports whether the service's settings let Google's products call it at its run.app URL.
func IsReachable(s *runpb.Service) bool {
	return !s.GetDefaultUriDisabled() && !s.GetIapEnabled() && s.GetIngress() != runpb.IngressTraffic_INGRESS_TRAFFIC_NONE
}
