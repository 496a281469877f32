package emulator

import (
	"slices"
	"strings"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/emptypb"
)

// maxSubscriptionPage is the most subscriptions that Pub/Sub returns in one page.
const maxSubscriptionPage = 1000

// immutableSubscriptionFields lists the fields that an update's mask must not name, even if their values are unchanged.
var immutableSubscriptionFields = []string{
	"name", "topic", "filter", "enable_message_ordering", "tags",
	"detached", "state", "topic_message_retention_duration", "analytics_hub_subscription_info",
}

// A subscription is the stored state of a Pub/Sub subscription. Responses never share memory with spec.
type subscription struct {
	spec    *pubsubpb.Subscription // with defaults
	backlog int                    // the number of messages that have not been delivered
	// propagating is set from a create until the subscription is first read or updated. A get in that time is NOT_FOUND.
	propagating bool
}

func subscriptionMethods() []*method {
	const server, one = subscriberServer, subscriptionShape
	return []*method{{
		server: server, name: "GetSubscription", route: "GET /v1/" + one, nameField: "subscription",
		permission: "pubsub.subscriptions.get", callType: getCall, handler: locked((*Emulator).getSubscription),
	}, {
		server: server, name: "ListSubscriptions", route: "GET /v1/projects/*/subscriptions", nameField: "project",
		permission: "pubsub.subscriptions.list", callType: listCall, handler: locked((*Emulator).listSubscriptions),
	}, {
		server: server, name: "CreateSubscription", route: "PUT /v1/" + one, nameField: "name",
		permission: "pubsub.subscriptions.create", callType: writeCall, handler: locked((*Emulator).createSubscription),
	}, {
		server: server, name: "UpdateSubscription", route: "PATCH /v1/" + one, nameField: "subscription.name",
		permission: "pubsub.subscriptions.update", callType: writeCall, handler: locked((*Emulator).updateSubscription),
	}, {
		server: server, name: "DeleteSubscription", route: "DELETE /v1/" + one, nameField: "subscription",
		permission: "pubsub.subscriptions.delete", callType: writeCall, handler: locked((*Emulator).deleteSubscription),
	}}
}

func (e *Emulator) findSubscription(name string) (*subscription, error) {
	if err := checkPubSubName(name, subscriptionShape); err != nil {
		return nil, err
	}
	if e.subscriptions[name] == nil {
		return nil, errPubSubNotFound(name)
	}
	return e.subscriptions[name], nil
}

// readView returns the subscription as a get or a list shows it, which is without the attributes of its push configuration.
func (s *subscription) readView() *pubsubpb.Subscription {
	view := proto.CloneOf(s.spec)
	view.PushConfig.Attributes = nil
	return view
}

// writeView returns the response to a create or an update, which shows the version of the push format.
func (s *subscription) writeView() *pubsubpb.Subscription {
	const version = "x-goog-version"
	view := proto.CloneOf(s.spec)
	if push := view.GetPushConfig(); push.GetPushEndpoint() != "" && push.GetAttributes()[version] == "" {
		proto.Merge(push, &pubsubpb.PushConfig{Attributes: map[string]string{version: "v1"}})
	}
	return view
}

func (e *Emulator) getSubscription(call *Call, request *pubsubpb.GetSubscriptionRequest) (*pubsubpb.Subscription, error) {
	s, err := e.findSubscription(request.GetSubscription())
	if err != nil {
		return nil, err
	}
	if s.propagating && call.outsider == "" {
		s.propagating = false
		return nil, errPubSubNotFound(request.GetSubscription())
	}
	return s.readView(), nil
}

func (e *Emulator) listSubscriptions(call *Call, request *pubsubpb.ListSubscriptionsRequest) (*pubsubpb.ListSubscriptionsResponse, error) {
	if request.GetPageSize() < 0 {
		return nil, status.Errorf(codes.InvalidArgument, "Invalid page size given (page_size=%d).", request.GetPageSize())
	}
	var found []*subscription
	for name, s := range e.subscriptions {
		if strings.HasPrefix(name, request.GetProject()+"/") {
			found = append(found, s)
		}
	}
	config := e.config
	config.PageSize = min(config.pageSize(), maxSubscriptionPage)
	page, token, err := pageOf(&config, call, request, found, func(s *subscription) string { return s.spec.GetName() })
	if err != nil {
		return nil, status.Errorf(codes.InvalidArgument, "Invalid page token given (token=%s).", request.GetPageToken())
	}
	response := &pubsubpb.ListSubscriptionsResponse{NextPageToken: token}
	for _, s := range page {
		s.propagating = false
		response.Subscriptions = append(response.Subscriptions, s.readView())
	}
	return response, nil
}

func (e *Emulator) createSubscription(call *Call, sent *pubsubpb.Subscription) (*pubsubpb.Subscription, error) {
	const attach = "pubsub.topics.attachSubscription"
	name, topic := sent.GetName(), sent.GetTopic()
	if err := checkPubSubName(name, subscriptionShape); err != nil {
		return nil, err
	}
	if e.deniedOn(call, attach, topic) {
		return nil, errPubSubDenied(attach, topic)
	}
	if _, err := e.findTopic(topic); err != nil {
		return nil, err
	}
	spec := proto.CloneOf(sent)
	if err := e.prepareSubscription(call, spec); err != nil {
		return nil, err
	}
	if err := e.checkDeadLetterTopic(spec); err != nil {
		return nil, err
	}
	if e.subscriptions[name] != nil {
		return nil, errPubSubExists(name)
	}
	// What another tool creates is a test's starting point, so it counts as having existed for some time.
	e.subscriptions[name] = &subscription{spec: spec, propagating: call.outsider == ""}
	return e.subscriptions[name].writeView(), nil
}

func (e *Emulator) updateSubscription(call *Call, request *pubsubpb.UpdateSubscriptionRequest) (*pubsubpb.Subscription, error) {
	mask := request.GetUpdateMask().GetPaths()
	if err := checkSubscriptionMask(mask); err != nil {
		return nil, err
	}
	s, err := e.findSubscription(request.GetSubscription().GetName())
	if err != nil {
		return nil, err
	}
	spec, err := applyMask(s.spec, request.GetSubscription(), mask)
	if err != nil {
		return nil, err
	}
	if err := e.prepareSubscription(call, spec); err != nil {
		return nil, err
	}
	if slices.Contains(mask, "dead_letter_policy") {
		if err := e.checkDeadLetterTopic(spec); err != nil {
			return nil, err
		}
	}
	s.spec, s.propagating = spec, false
	return s.writeView(), nil
}

// checkSubscriptionMask accepts a mask of one or more mutable top-level fields, in snake case.
func checkSubscriptionMask(mask []string) error {
	const invalid = "Invalid update_mask provided in the UpdateSubscriptionRequest: "
	if len(mask) == 0 {
		return status.Error(codes.InvalidArgument, "The update_mask in the UpdateSubscriptionRequest must be set, and must contain a path.")
	}
	fields := (*pubsubpb.Subscription)(nil).ProtoReflect().Descriptor().Fields()
	for _, path := range mask {
		switch {
		case fields.ByName(protoreflect.Name(path)) == nil:
			return status.Errorf(codes.InvalidArgument, invalid+"'%s' is not a known Subscription field.", path)
		case slices.Contains(immutableSubscriptionFields, path):
			return status.Errorf(codes.InvalidArgument, invalid+"the '%s' field in the Subscription is not mutable.", path)
		}
	}
	return nil
}

// prepareSubscription fills in the defaults of spec. It returns an error if spec is invalid or not permitted.
func (e *Emulator) prepareSubscription(call *Call, spec *pubsubpb.Subscription) error {
	defaults{config: &e.config}.subscription(spec)
	if err := validateSubscription(spec); err != nil && !e.config.SkipValidation {
		return err
	}
	const actAs = "iam.serviceAccounts.actAs"
	if account := spec.GetPushConfig().GetOidcToken().GetServiceAccountEmail(); account != "" && e.deniedOnAccount(call, actAs, account) {
		return errPubSubDenied(actAs, account)
	}
	return nil
}

func (e *Emulator) checkDeadLetterTopic(spec *pubsubpb.Subscription) error {
	if spec.GetDeadLetterPolicy() == nil {
		return nil
	}
	_, err := e.findTopic(spec.GetDeadLetterPolicy().GetDeadLetterTopic())
	return err
}

func (e *Emulator) deleteSubscription(_ *Call, request *pubsubpb.DeleteSubscriptionRequest) (*emptypb.Empty, error) {
	name := request.GetSubscription()
	s, err := e.findSubscription(name)
	if err != nil {
		return nil, err
	}
	e.droppedMessages += s.backlog
	delete(e.subscriptions, name)
	delete(e.pubsubPolicies, name)
	return &emptypb.Empty{}, nil
}
