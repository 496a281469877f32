package emulator

import (
	"crypto/sha256"
	"encoding/base32"
	"encoding/base64"
	"fmt"
	"regexp"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"
)

var regionForm = regexp.MustCompile(`^[a-z]+-[a-z]+[0-9]+$`)

// A resource is the IDs in a resource name. Those that the name lacks are empty.
type resource struct {
	project, region, service, revision string
}

func parseResource(name string) resource {
	var r resource
	segments := strings.Split(name, "/")
	for i := 0; i+1 < len(segments); i += 2 {
		switch id := segments[i+1]; segments[i] {
		case "projects":
			r.project = id
		case "locations":
			r.region = id
		case "services":
			r.service = id
		case "revisions":
			r.revision = id
		}
	}
	return r
}

// shapeOf replaces each ID in a resource name by a star.
func shapeOf(name string) string {
	segments := strings.Split(name, "/")
	for i := 1; i < len(segments); i += 2 {
		if segments[i] != "" {
			segments[i] = "*"
		}
	}
	return strings.Join(segments, "/")
}

func (r resource) location() string { return "projects/" + r.project + "/locations/" + r.region }

func (r resource) serviceName() string { return r.location() + "/services/" + r.service }

// url is the deterministic URL of the service.
func (r resource) url(projectNumber string) string {
	return fmt.Sprintf("https://%s-%s.%s.run.app", r.service, projectNumber, r.region)
}

// legacyHost is the older host name, with a hash of the project and a code for the region.
func (r resource) legacyHost() string {
	sum := sha256.Sum256([]byte(r.project))
	hash := strings.ToLower(base32.StdEncoding.EncodeToString(sum[:])[:10])
	area, direction, _ := strings.Cut(r.region, "-")
	return fmt.Sprintf("%s-%s-%.1s%.1s.a.run.app", r.service, hash, area, direction)
}

// nthRevision names a revision web-00001-abc, web-00002-bcd and so on. The real
// suffix is random; this one lets tests compare whole outputs.
func (r resource) nthRevision(n int) string {
	letter := func(i int) rune { return rune('a' + (n-1+i)%26) }
	return fmt.Sprintf("%s-%05d-%c%c%c", r.service, n, letter(0), letter(1), letter(2))
}

// uuid gives an ID that depends on nothing but the seed.
func uuid(seed string) string {
	b := sha256.Sum256([]byte(seed))
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:16])
}

// etagOf encodes the time of the last write and the name, as the real API does.
func etagOf(name string, updated *timestamppb.Timestamp) string {
	wire, _ := proto.Marshal(updated) // Two integers always encode.
	return `"` + base64.RawURLEncoding.EncodeToString(wire) + "/" + base64.RawURLEncoding.EncodeToString([]byte(name)) + `"`
}

// etagTime reads the time back from an etag. An invented one gives the epoch.
func etagTime(etag string) time.Time {
	encoded, _, _ := strings.Cut(strings.Trim(etag, `"`), "/")
	var updated timestamppb.Timestamp
	if wire, err := base64.RawURLEncoding.DecodeString(encoded); err != nil || proto.Unmarshal(wire, &updated) != nil {
		return time.Unix(0, 0)
	}
	return updated.AsTime()
}

func isDigits(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }
