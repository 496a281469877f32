package emulator

import (
	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"
)

// DeletedTopic is what a subscription shows as its topic after the topic has been deleted.
const DeletedTopic = "_deleted-topic_"

func topicMethods() []*method {
	return []*method{{
		server: publisherServer, name: "GetTopic", route: "GET /v1/" + topicShape, nameField: "topic",
		permission: "pubsub.topics.get", callType: getCall, handler: locked((*Emulator).getTopic),
	}, {
		server: publisherServer, name: "CreateTopic", route: "PUT /v1/" + topicShape, nameField: "name",
		permission: "pubsub.topics.create", callType: writeCall, handler: locked((*Emulator).createTopic),
	}, {
		server: publisherServer, name: "DeleteTopic", route: "DELETE /v1/" + topicShape, nameField: "topic",
		permission: "pubsub.topics.delete", callType: writeCall, handler: locked((*Emulator).deleteTopic),
	}}
}

// findTopic returns the topic with that name. A topic that was never created or deleted exists, unless a Problem or a word
// in its ID says that it is missing. So a configuration can be tried without creating its topics first.
func (e *Emulator) findTopic(name string) (*pubsubpb.Topic, error) {
	if err := checkPubSubName(name, topicShape); err != nil {
		return nil, err
	}
	topic, known := e.topics[name]
	switch {
	case topic != nil:
		return topic, nil
	case known || e.isAbsent(MissingTopic, parseAddress(name).id):
		return nil, errPubSubNotFound(name)
	}
	return &pubsubpb.Topic{Name: name}, nil
}

func (e *Emulator) getTopic(_ *Call, request *pubsubpb.GetTopicRequest) (*pubsubpb.Topic, error) {
	return e.findTopic(request.GetTopic())
}

// createTopic accepts a topic that is only assumed to exist, so that a client can create the topics that it needs.
func (e *Emulator) createTopic(_ *Call, sent *pubsubpb.Topic) (*pubsubpb.Topic, error) {
	if err := checkPubSubName(sent.GetName(), topicShape); err != nil {
		return nil, err
	}
	var v violations
	v.labelFormat(sent.GetLabels())
	if err := v.err(); err != nil {
		return nil, err
	}
	if e.topics[sent.GetName()] != nil {
		return nil, errPubSubExists(sent.GetName())
	}
	e.topics[sent.GetName()] = proto.CloneOf(sent)
	return e.topics[sent.GetName()], nil
}

// deleteTopic detaches the topic's subscriptions for good. They keep their backlogs.
func (e *Emulator) deleteTopic(_ *Call, request *pubsubpb.DeleteTopicRequest) (*emptypb.Empty, error) {
	name := request.GetTopic()
	if _, err := e.findTopic(name); err != nil {
		return nil, err
	}
	e.topics[name] = nil
	delete(e.pubsubPolicies, name)
	for _, s := range e.subscriptions {
		if s.spec.GetTopic() == name {
			s.spec.Topic = DeletedTopic
		}
	}
	return &emptypb.Empty{}, nil
}
