package transport

import (
	"strings"
	"testing"
)

func TestEndpointForms(t *testing.T) {
	for _, test := range []struct {
		text string
		want endpoint
		url  string
	}{
		{"", endpoint{address: "run.googleapis.com:443"}, "https://run.googleapis.com"},
		{"run.example.com", endpoint{address: "run.example.com:443"}, "https://run.example.com"},
		{"run.example.com:8443", endpoint{address: "run.example.com:8443"}, "https://run.example.com:8443"},
		{"https://run.example.com/", endpoint{address: "run.example.com:443", rest: true}, "https://run.example.com"},
		{"127.0.0.1:8443", endpoint{address: "127.0.0.1:8443", loopback: true}, "https://127.0.0.1:8443"},
		{"grpc://localhost:8089", endpoint{address: "localhost:8089", plain: true, loopback: true}, "http://localhost:8089"},
		{"grpc://[::1]:8089", endpoint{address: "[::1]:8089", plain: true, loopback: true}, "http://[::1]:8089"},
		{"HTTP://127.0.0.2", endpoint{address: "127.0.0.2:80", rest: true, plain: true, loopback: true}, "http://127.0.0.2:80"},
	} {
		got, err := parseEndpoint(test.text)
		if err != nil || got != test.want || got.URL() != test.url {
			t.Errorf("%q gives %+v at %s, %v; want %+v at %s", test.text, got, got.URL(), err, test.want, test.url)
		}
	}
}

func TestRefusedEndpoints(t *testing.T) {
	for text, want := range map[string]string{
		"https://ann:hunter2@run.example.com":           "user name or password",
		"ann:hunter2@run.example.com:443":               "user name or password",
		"ftp://ann:hunter2%zz@run.example.com":          "user name or password",
		"https://run.example.com/?access_token=hunter2": "query or a fragment",
		"http://run.example.com#hunter2":                "query or a fragment",
		"ftp://run.example.com":                         "must be HOST:PORT",
		"https://run.example.com/v2":                    "must be HOST:PORT",
		"grpc://":                                       "must be HOST:PORT",
		":8089":                                         "must be HOST:PORT",
		"localhost:port":                                "must be HOST:PORT",
		"run example":                                   "must be HOST:PORT",
		"localhost:0":                                   "from 1 to 65535",
		"grpc://localhost:65536":                        "from 1 to 65535",
		"http://run.example.com":                        "loopback only",
		"grpc://192.0.2.1:80":                           "loopback only",
		"grpc://0.0.0.0:80":                             "loopback only",
		"http://localhost.example.com":                  "loopback only",
		"http://127.0.0.1.example.com":                  "loopback only",
	} {
		_, err := parseEndpoint(text)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gives %v; want %q, and no credential", text, err, want)
		}
	}
}
