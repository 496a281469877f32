package transport

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
)

// CloudRunHost is the default host of the Cloud Run API. Options.Endpoint overrides it.
const CloudRunHost = "run.googleapis.com"

type endpoint struct {
	address  string // host:port
	rest     bool
	plain    bool
	loopback bool
}

// schemes maps each endpoint scheme to its transport and default port.
var schemes = map[string]struct {
	rest, plain bool
	port        string
}{
	"":      {port: "443"},
	"grpc":  {plain: true, port: "80"},
	"https": {rest: true, port: "443"},
	"http":  {rest: true, plain: true, port: "80"},
}

func parseEndpoint(text string) (endpoint, error) {
	text = cmp.Or(text, CloudRunHost)
	if strings.Contains(text, "@") {
		return endpoint{}, errors.New("the endpoint must not hold a user name or password")
	}
	if strings.ContainsAny(text, "?#") { // the text is not quoted, because a query may hold a token
		return endpoint{}, errors.New("the endpoint must not hold a query or a fragment")
	}
	full := text
	if !strings.Contains(text, "://") {
		full = "//" + text
	}
	malformed := fmt.Errorf("endpoint %q must be HOST:PORT, grpc://HOST:PORT, https://HOST or http://HOST:PORT", text)
	u, err := url.Parse(full)
	if err != nil {
		return endpoint{}, malformed
	}
	scheme, known := schemes[u.Scheme]
	if !known || u.Hostname() == "" || strings.Trim(u.Path, "/") != "" {
		return endpoint{}, malformed
	}
	port := cmp.Or(u.Port(), scheme.port)
	if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 {
		return endpoint{}, fmt.Errorf("the port of endpoint %q must be from 1 to 65535", text)
	}
	ip, _ := netip.ParseAddr(u.Hostname()) // the zero address is not loopback
	e := endpoint{
		address: net.JoinHostPort(u.Hostname(), port),
		rest:    scheme.rest, plain: scheme.plain,
		loopback: ip.IsLoopback() || u.Hostname() == "localhost",
	}
	if e.plain && !e.loopback {
		return endpoint{}, fmt.Errorf("endpoint %q is plain text, which is for loopback only; use HOST:PORT or https://", text)
	}
	return e, nil
}

// UsesREST reports whether the endpoint asks for REST, and not gRPC.
func (e endpoint) UsesREST() bool { return e.rest }

// URL returns the base of REST requests.
func (e endpoint) URL() string {
	if e.plain {
		return "http://" + e.address
	}
	return "https://" + strings.TrimSuffix(e.address, ":443")
}

func (e endpoint) scheme() string {
	if e.plain {
		return "http"
	}
	return "https"
}
