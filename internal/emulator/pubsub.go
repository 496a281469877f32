package emulator

import (
	"regexp"
	"slices"
	"strings"

	"cloud.google.com/go/iam/apiv1/iampb"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const (
	subscriberServer = "google.pubsub.v1.Subscriber"
	publisherServer  = "google.pubsub.v1.Publisher"
	policyServer     = "google.iam.v1.IAMPolicy" // Pub/Sub uses this shared service for IAM. Cloud Run does not.

	subscriptionShape = "projects/*/subscriptions/*"
	topicShape        = "projects/*/topics/*"

	// pubsubQuota is the limit on administrative calls per minute per project. Reads and IAM calls count too.
	pubsubQuota = 6000
)

var (
	pubsubAPI    = api{"pubsub.googleapis.com", "Cloud Pub/Sub API"}
	pubsubIDForm = regexp.MustCompile(`^[A-Za-z][\w.~+%-]{2,254}$`)
)

func (m *method) isPubSub() bool {
	return m.server == subscriberServer || m.server == publisherServer || m.server == policyServer
}

func pubsubMethods() []*method {
	return slices.Concat(subscriptionMethods(), topicMethods(),
		pubsubPolicyMethods("Subscription", subscriptionShape), pubsubPolicyMethods("Topic", topicShape))
}

func pubsubPolicyMethods(noun, shape string) []*method {
	permissions := "pubsub." + strings.ToLower(noun) + "s."
	return []*method{{
		server: policyServer, name: "Get" + noun + "Policy", grpcName: "GetIamPolicy",
		route: "GET /v1/" + shape + ":getIamPolicy", nameField: "resource",
		permission: permissions + "getIamPolicy", callType: getPolicyCall, handler: locked((*Emulator).getPubSubPolicy),
	}, {
		server: policyServer, name: "Set" + noun + "Policy", grpcName: "SetIamPolicy",
		route: "POST /v1/" + shape + ":setIamPolicy", nameField: "resource",
		permission: permissions + "setIamPolicy", callType: setPolicyCall, handler: locked((*Emulator).setPubSubPolicy),
	}}
}

// isPubSubName reports whether name is the full name of a subscription or a topic.
func isPubSubName(name string) bool {
	shape := shapeOf(name)
	return shape == subscriptionShape || shape == topicShape
}

// checkPubSubName rejects a name that does not have the shape, or whose ID is malformed.
func checkPubSubName(name, shape string) error {
	id := parseAddress(name).id
	if shapeOf(name) != shape || !pubsubIDForm.MatchString(id) || strings.HasPrefix(id, "goog") {
		return status.Errorf(codes.InvalidArgument, "Invalid resource name given (name=%s).", name)
	}
	return nil
}

func errPubSubNotFound(name string) error {
	return status.Errorf(codes.NotFound, "Resource not found (resource=%s).", parseAddress(name).id)
}

func errPubSubExists(name string) error {
	return status.Errorf(codes.AlreadyExists, "Resource already exists in the project (resource=%s).", parseAddress(name).id)
}

// errPubSubDenied names the permission only in the error's details.
func errPubSubDenied(permission, name string) error {
	return detailed(codes.PermissionDenied, "User not authorized to perform this action.", &errdetails.ErrorInfo{
		Reason: "IAM_PERMISSION_DENIED", Domain: "iam.googleapis.com",
		Metadata: map[string]string{"permission": permission, "resource": name},
	})
}

// getPubSubPolicy differs from Cloud Run's getPolicy in that it fails for a resource that does not exist.
func (e *Emulator) getPubSubPolicy(call *Call, _ *iampb.GetIamPolicyRequest) (*iampb.Policy, error) {
	if err := e.checkPubSubExists(call.Resource); err != nil {
		return nil, err
	}
	return e.policyOf(call.Resource), nil
}

func (e *Emulator) setPubSubPolicy(call *Call, request *iampb.SetIamPolicyRequest) (*iampb.Policy, error) {
	if err := e.checkPubSubExists(call.Resource); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(request.GetPolicy().GetBindings(), func(b *iampb.Binding) bool { return b.GetCondition() != nil }) {
		return nil, status.Error(codes.InvalidArgument, "Conditions are not supported in the policy of this resource.")
	}
	policy, err := e.nextPolicy(call.Resource, request.GetPolicy())
	if err != nil {
		return nil, err
	}
	e.pubsubPolicies[call.Resource] = policy
	return policy, nil
}

func (e *Emulator) checkPubSubExists(name string) error {
	if shapeOf(name) == topicShape {
		_, err := e.findTopic(name)
		return err
	}
	_, err := e.findSubscription(name)
	return err
}
