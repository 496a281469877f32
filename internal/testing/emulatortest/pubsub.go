package emulatortest

import (
	"cmp"
	"fmt"
	"path"
	"strconv"
	"strings"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"

	"github.com/runcue/runcue/internal/emulator"
)

func publish(in *invocation) error {
	topic, args, err := in.parseTarget(nil, "TOPIC [N]", topics)
	if err != nil {
		return err
	}
	n, err := strconv.ParseUint(cmp.Or(args[1], "1"), 10, 31)
	if err != nil {
		return err
	}
	return in.emulator.Publish(topic.name, int(n))
}

func deliver(in *invocation) error {
	subscription, _, err := in.parseTarget(nil, "SUBSCRIPTION", subscriptions)
	if err != nil {
		return err
	}
	return in.printStatus(in.emulator.Deliver(subscription.name))
}

func checkDeadLetter(in *invocation) error {
	subscription, _, err := in.parseTarget(nil, "SUBSCRIPTION", subscriptions)
	if err != nil {
		return err
	}
	return in.emulator.CheckDeadLetter(subscription.name)
}

func printDropped(in *invocation) error {
	fmt.Fprintln(in.out, in.emulator.DroppedMessages())
	return nil
}

func printSubscriptions(in *invocation) error {
	for _, name := range in.emulator.SubscriptionNames() {
		topic := in.emulator.Subscription(name).GetTopic()
		if topic != emulator.DeletedTopic {
			topic = in.shortName(topic)
		}
		fmt.Fprintf(in.out, "%s topic=%s backlog=%d\n", in.shortName(name), topic, in.emulator.Backlog(name))
	}
	return nil
}

// shortName returns the ID of a subscription or a topic, or PROJECT/ID if it is not in the script's project.
func (w *scriptState) shortName(name string) string {
	return strings.TrimPrefix(path.Join(idsOf(name)...), w.project+"/")
}

// expandTopics replaces each topic ID in a subscription by the full name of that topic in the project.
func expandTopics(s *pubsubpb.Subscription, project string) {
	expand := func(topic string) string {
		if topic == "" || strings.Contains(topic, "/") {
			return topic
		}
		return topics.nameOf([]string{project, topic})
	}
	s.Topic = expand(s.GetTopic())
	if policy := s.GetDeadLetterPolicy(); policy != nil {
		policy.DeadLetterTopic = expand(policy.GetDeadLetterTopic())
	}
}
