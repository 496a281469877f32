package emulator

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"regexp"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"
)

var regionForm = regexp.MustCompile(`^[a-z]+-[a-z]+[0-9]+$`)

// An address holds the IDs in a resource name. IDs that are not in the name are empty.
type address struct {
	project, region, collection, id string
	child                           string // a revision or an execution
}

// parseAddress parses projects/PROJECT/locations/REGION/COLLECTION/ID/CHILDREN/CHILD, or any prefix of it.
// It also parses the name of a subscription or a topic, which has no region.
func parseAddress(name string) address {
	var segments [8]string
	copy(segments[:], strings.Split(name, "/"))
	if collection := segments[2]; collection == "subscriptions" || collection == "topics" {
		return address{project: segments[1], collection: collection, id: segments[3]}
	}
	return address{project: segments[1], region: segments[3], collection: segments[4], id: segments[5], child: segments[7]}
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

func (a address) location() string { return "projects/" + a.project + "/locations/" + a.region }

// name is the full name of the resource, without any child.
func (a address) name() string { return a.location() + "/" + a.collection + "/" + a.id }

// uuid returns a UUID derived deterministically from seed.
func uuid(seed string) string {
	b := sha256.Sum256([]byte(seed))
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:16])
}

// etagOf encodes the time of the last write and the name, as the real API does.
func etagOf(name string, updated *timestamppb.Timestamp) string {
	wire, _ := proto.Marshal(updated) // Two integers always encode.
	return `"` + base64.RawURLEncoding.EncodeToString(wire) + "/" + base64.RawURLEncoding.EncodeToString([]byte(name)) + `"`
}

// etagTime decodes the time in an etag. It returns the Unix epoch for a malformed etag.
func etagTime(etag string) time.Time {
	encoded, _, _ := strings.Cut(strings.Trim(etag, `"`), "/")
	wire, err := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil {
		return time.Unix(0, 0)
	}
	var updated timestamppb.Timestamp
	if err := proto.Unmarshal(wire, &updated); err != nil {
		return time.Unix(0, 0)
	}
	return updated.AsTime()
}

func isDigits(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }
