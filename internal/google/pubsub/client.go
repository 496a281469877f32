// Package pubsub reads and writes Pub/Sub subscriptions, and the IAM policies of subscriptions and topics.
// Writes complete synchronously, and subscriptions have no etag. The client connects on first use.
//
// It always uses REST. Google's gRPC client obeys PUBSUB_EMULATOR_HOST, which developers often leave set.
package pubsub

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	pubsub "cloud.google.com/go/pubsub/v2/apiv1"
	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/fieldmaskpb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/subscription"
	"github.com/runcue/runcue/internal/google/transport"
)

// rate is half of Pub/Sub's quota of administrative calls per minute, which reads and writes share.
const rate = 3000

// A Client is safe for concurrent use.
type Client struct {
	api           *transport.Caller
	subscriptions func() (*pubsub.SubscriptionAdminClient, error)
	topics        func() (*pubsub.TopicAdminClient, error)
	// editing holds a lock for each policy, since many subscriptions may share a dead-letter topic.
	// The lock is a channel with one slot, because waiting for a sync.Mutex would stop a test's simulated clock.
	editing sync.Map
}

// New returns a client that shares the connection's endpoint and credentials. Close it before the connection.
func New(conn *transport.Conn) *Client {
	api := conn.Caller(transport.API{Host: "pubsub.googleapis.com", ReadRate: rate, WriteRate: rate, Role: role})
	return &Client{
		api: api,
		subscriptions: sync.OnceValues(func() (*pubsub.SubscriptionAdminClient, error) {
			return pubsub.NewSubscriptionAdminRESTClient(context.Background(), api.RESTOptions()...)
		}),
		topics: sync.OnceValues(func() (*pubsub.TopicAdminClient, error) {
			return pubsub.NewTopicAdminRESTClient(context.Background(), api.RESTOptions()...)
		}),
	}
}

// Close cancels the calls in progress.
func (c *Client) Close() { c.api.Close() }

func role(r transport.Request, refusal string) string {
	switch {
	case strings.Contains(strings.ToLower(refusal), "iam.serviceaccounts.actas"):
		return "roles/iam.serviceAccountUser on the subscription's account"
	case strings.HasSuffix(r.Method, "Policy") && r.Write:
		return "roles/pubsub.admin on " + r.Resource + ", which a deadLetterPolicy needs"
	case strings.HasSuffix(r.Method, "Policy"):
		return "roles/iam.securityReviewer to plan a deadLetterPolicy, or roles/pubsub.admin to apply it, on " + r.Resource
	case r.Write:
		return "roles/pubsub.editor on the project, roles/pubsub.subscriber on a topic in another project, " +
			"and roles/iam.serviceAccountUser on the subscription's account"
	}
	return "roles/pubsub.viewer on the project to plan, or roles/pubsub.editor to apply"
}

// request describes a call about the resource with the full name. Pub/Sub has no regions.
func request(method, name string) transport.Request {
	project, _, _ := strings.Cut(strings.TrimPrefix(name, "projects/"), "/")
	isRead := strings.HasPrefix(method, "Get") || strings.HasPrefix(method, "List")
	return transport.Request{Method: method, Resource: name, Location: addr.Location{Project: project}, Write: !isRead}
}

// call makes a call through one of Google's clients, with the usual retries.
func call[C, R any](
	ctx context.Context, api *transport.Caller, r transport.Request, connect func() (C, error), send func(context.Context, C) (R, error),
) (response R, err error) {
	client, err := connect()
	if err != nil {
		return response, err
	}
	err = api.Do(ctx, r, func(ctx context.Context) (err error) {
		response, err = send(ctx, client)
		return err
	})
	return response, err
}

// List reads all the subscriptions of a project.
func (c *Client) List(ctx context.Context, project string) (map[subscription.ID]*pubsubpb.Subscription, error) {
	client, err := c.subscriptions()
	if err != nil {
		return nil, err
	}
	all, parent := map[subscription.ID]*pubsubpb.Subscription{}, "projects/"+project
	err = c.api.Pages(ctx, request("ListSubscriptions", parent), func(ctx context.Context, size int, token string) (string, error) {
		pages := client.ListSubscriptions(ctx, &pubsubpb.ListSubscriptionsRequest{Project: parent}, transport.NoRetry)
		page, next, err := pages.InternalFetch(size, token)
		for _, s := range page {
			all[subscription.ID{Project: project, Name: addr.ShortName(s.GetName())}] = s
		}
		return next, err
	})
	if err != nil {
		return nil, fmt.Errorf("cannot list the subscriptions of %s: %w", project, err)
	}
	return all, nil
}

// Get reads one subscription. It fails with NotFound if there is none, and may also do so just after a create.
func (c *Client) Get(ctx context.Context, id subscription.ID) (*pubsubpb.Subscription, error) {
	return call(ctx, c.api, request("GetSubscription", id.FullName()), c.subscriptions,
		func(ctx context.Context, client *pubsub.SubscriptionAdminClient) (*pubsubpb.Subscription, error) {
			return client.GetSubscription(ctx, &pubsubpb.GetSubscriptionRequest{Subscription: id.FullName()}, transport.NoRetry)
		})
}

// Create creates a subscription. If the response is lost, the retry fails with AlreadyExists.
func (c *Client) Create(ctx context.Context, s *pubsubpb.Subscription) error {
	_, err := call(ctx, c.api, request("CreateSubscription", s.GetName()), c.subscriptions,
		func(ctx context.Context, client *pubsub.SubscriptionAdminClient) (*pubsubpb.Subscription, error) {
			return client.CreateSubscription(ctx, s, transport.NoRetry)
		})
	return err
}

// Update replaces the fields in the mask.
func (c *Client) Update(ctx context.Context, s *pubsubpb.Subscription, mask []string) error {
	update := &pubsubpb.UpdateSubscriptionRequest{Subscription: s, UpdateMask: &fieldmaskpb.FieldMask{Paths: mask}}
	_, err := call(ctx, c.api, request("UpdateSubscription", s.GetName()), c.subscriptions,
		func(ctx context.Context, client *pubsub.SubscriptionAdminClient) (*pubsubpb.Subscription, error) {
			return client.UpdateSubscription(ctx, update, transport.NoRetry)
		})
	return err
}

// Delete deletes a subscription and its messages. It succeeds if there is none.
func (c *Client) Delete(ctx context.Context, id subscription.ID) error {
	_, err := call(ctx, c.api, request("DeleteSubscription", id.FullName()), c.subscriptions,
		func(ctx context.Context, client *pubsub.SubscriptionAdminClient) (none struct{}, err error) {
			return none, client.DeleteSubscription(ctx, &pubsubpb.DeleteSubscriptionRequest{Subscription: id.FullName()}, transport.NoRetry)
		})
	if transport.Is(err, codes.NotFound) {
		return nil
	}
	return err
}

// TopicExists reports whether the topic with the full name exists. It is for preflight, so it gives up quickly.
func (c *Client) TopicExists(ctx context.Context, name string) (bool, error) {
	r := request("GetTopic", name)
	r.RetryBudget = time.Second
	_, err := call(ctx, c.api, r, c.topics, func(ctx context.Context, client *pubsub.TopicAdminClient) (*pubsubpb.Topic, error) {
		return client.GetTopic(ctx, &pubsubpb.GetTopicRequest{Topic: name}, transport.NoRetry)
	})
	if transport.Is(err, codes.NotFound) {
		return false, nil
	}
	return err == nil, err
}

// UntilFound repeats a call about a subscription that should exist, while it fails with NotFound.
// Pub/Sub takes a moment to show a new subscription.
func (c *Client) UntilFound(ctx context.Context, id subscription.ID, send func() error) error {
	const maxTries = 7 // about five seconds
	backoff := c.api.Backoff("find " + id.FullName())
	for try := 1; ; try++ {
		if err := send(); !transport.Is(err, codes.NotFound) || try == maxTries {
			return err
		}
		if err := transport.Sleep(ctx, backoff.Pause(100*time.Millisecond, try, 2*time.Second)); err != nil {
			return err
		}
	}
}
