package emulator

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"cloud.google.com/go/iam/apiv1/iampb"
	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

var checkService = &method{name: "Check", callType: checkCall}

// A route is a traffic target that is currently serving. The spec may have changed since it was set.
type route struct {
	revision *revision
	percent  int32
	tag      string
}

// serveCheck handles a request to the URL of a service or of a tag.
func (e *Emulator) serveCheck(w http.ResponseWriter, r *http.Request) error {
	header := cmp.Or(r.Header.Get("X-Serverless-Authorization"), r.Header.Get("Authorization"))
	call := &Call{Resource: r.Host, Path: r.URL.RequestURI(), Token: strings.TrimPrefix(header, "Bearer ")}
	e.mu.Lock()
	if s, _ := e.serviceAt(r.Host); s != nil {
		call.Resource = s.resource.address.name()
	}
	e.mu.Unlock()

	err := e.receiveHTTP(r, checkService, call, func() error {
		s, tag := e.serviceAt(r.Host) // look it up again, because a hook may have changed the service
		if s == nil {
			return errPageNotFound()
		}
		return s.answerCheck(call, tag, r.URL.Path)
	})
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/plain; charset=UTF-8")
	fmt.Fprintln(w, call.Revision)
	return nil
}

func errPageNotFound() error {
	return status.Error(codes.NotFound, "The requested URL was not found on this server.")
}

// serviceAt returns the service that serves host, and the tag prefix of host, if any.
func (e *Emulator) serviceAt(host string) (found *service, tag string) {
	if s := e.serviceWithURL("https://" + host); s != nil {
		return s, ""
	}
	tag, own, _ := strings.Cut(host, "---")
	if s := e.serviceWithURL("https://" + own); s != nil {
		return s, tag
	}
	return nil, ""
}

func (e *Emulator) serviceWithURL(url string) *service {
	if r := e.resources[e.servicesByURL[url]]; r != nil {
		if s := r.controller.(*service); slices.Contains(s.status.GetUrls(), url) {
			return s
		}
	}
	return nil
}

func (s *service) answerCheck(call *Call, tag, path string) error {
	e, rev := s.emulator, s.revisionAt(tag)
	if rev == nil || isReservedPath(path) || s.stored().GetIngress() != runpb.IngressTraffic_INGRESS_TRAFFIC_ALL {
		return errPageNotFound()
	}
	if s.lateTags[tag] {
		delete(s.lateTags, tag)
		return errPageNotFound()
	}
	if err := s.checkToken(call.Token); err != nil {
		return err
	}
	call.Revision = rev.id
	failed := e.workloadHasProblem(UnhealthyImage, rev.template)
	e.addRequest(rev, failed)
	e.logRequest(s.resource, rev.id, call.Path, failed)
	if failed {
		e.logAddedLines(s.resource, rev.id)
		return status.Error(codes.Internal, "The container is unhealthy.")
	}
	return nil
}

// isReservedPath reports whether Google's front end keeps requests for the path from reaching a container.
func isReservedPath(path string) bool {
	return path == "/healthz" || path == "/eventlog" || strings.HasPrefix(path, "/_ah/")
}

// revisionAt returns the revision with the given tag, or the revision with the most traffic if tag is empty. It
// returns nil if there is none.
func (s *service) revisionAt(tag string) *revision {
	if tag == "" && len(s.routes) > 0 {
		return slices.MaxFunc(s.routes, func(a, b route) int { return cmp.Compare(a.percent, b.percent) }).revision
	}
	if i := slices.IndexFunc(s.routes, func(r route) bool { return r.tag == tag }); i >= 0 {
		return s.routes[i].revision
	}
	return nil
}

// checkToken checks that a request with the ID token may invoke the service. It checks the audience but not the signature.
func (s *service) checkToken(token string) error {
	allowsAll := func(b *iampb.Binding) bool {
		return b.GetRole() == "roles/run.invoker" && slices.Contains(b.GetMembers(), "allUsers")
	}
	oldest := s.emulator.enforcedPolicies(s.resource.address.name())[0]
	public := s.stored().GetInvokerIamDisabled() || slices.ContainsFunc(oldest.GetBindings(), allowsAll)
	switch {
	case public || !s.emulator.config.RequireIDTokens:
		return nil
	case token == "":
		return status.Error(codes.PermissionDenied, "Your client does not have permission to get this URL from this server.")
	case !slices.Contains(slices.Concat(s.status.GetUrls(), s.stored().GetCustomAudiences()), audienceOf(token)):
		return status.Error(codes.Unauthenticated, "The access token could not be verified.")
	}
	return nil
}

// audienceOf returns the audience of a JWT, or "" if token is not a JWT.
func audienceOf(token string) string {
	_, rest, _ := strings.Cut(token, ".")
	encoded, _, _ := strings.Cut(rest, ".")
	payload, err := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil {
		return ""
	}
	var claims struct{ Aud string }
	if err := json.Unmarshal(payload, &claims); err != nil {
		return ""
	}
	return claims.Aud
}
