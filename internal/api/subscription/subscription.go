// Package subscription converts between runcue's subscriptions and Pub/Sub's, and compares them while ignoring Pub/Sub's defaults.
// It does no I/O.
package subscription

import (
	"cmp"
	"strings"
	"time"

	"github.com/runcue/runcue/internal/api/addr"
)

// A Subscription pushes the messages of a topic to a service. The zero value of a field means its default.
type Subscription struct {
	Name string // its key under `subscriptions`
	ID   string

	Topic, Filter         string
	EnableMessageOrdering bool

	Path, ServiceAccount     string
	NoWrapper, WriteMetadata bool

	AckDeadlineSeconds             int32
	MinimumBackoff, MaximumBackoff *time.Duration
	DeadLetter                     *DeadLetter
	// TTL is the idle time after which the subscription expires. Retention is how long a message is kept.
	TTL, Retention time.Duration
}

// A DeadLetter says where a message goes after too many failed pushes.
type DeadLetter struct {
	Topic               string
	MaxDeliveryAttempts int32
}

// An ID identifies a Pub/Sub subscription. Subscriptions have no region.
type ID struct{ Project, Name string }

// FullName returns "projects/P/subscriptions/N".
func (id ID) FullName() string { return "projects/" + id.Project + "/subscriptions/" + id.Name }

// IDFor returns the subscription's ID, given the service that it belongs to.
func (s Subscription) IDFor(service addr.ID) ID {
	return ID{service.Project, cmp.Or(s.ID, service.Name+"-"+s.Name)}
}

// TopicName returns the full name of a topic that is given as a full name, or as an ID in the project.
func TopicName(project, topic string) string {
	if strings.Contains(topic, "/") {
		return topic
	}
	return "projects/" + project + "/topics/" + topic
}

// SplitTopic returns the project and the ID in a topic's full name. For any other text, the project is "".
func SplitTopic(name string) (project, id string) {
	if parts := strings.Split(name, "/"); len(parts) == 4 && parts[0] == "projects" && parts[1] != "" && parts[2] == "topics" {
		return parts[1], parts[3]
	}
	return "", name
}

// AgentMember returns the IAM member of Pub/Sub's service agent in the project with the number.
func AgentMember(projectNumber string) string {
	return "serviceAccount:service-" + projectNumber + "@gcp-sa-pubsub.iam.gserviceaccount.com"
}
