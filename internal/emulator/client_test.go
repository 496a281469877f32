package emulator_test

import (
	"errors"
	"strings"
	"testing"

	pubsub "cloud.google.com/go/pubsub/v2/apiv1"
	run "cloud.google.com/go/run/apiv2"
	"cloud.google.com/go/run/apiv2/runpb"
	scheduler "cloud.google.com/go/scheduler/apiv1"
	"github.com/google/go-cmp/cmp"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/option"
	"google.golang.org/genproto/googleapis/rpc/code"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/testing/protocmp"
	"google.golang.org/protobuf/types/known/fieldmaskpb"

	"github.com/runcue/runcue/internal/emulator"
)

const (
	parent = "projects/acme/locations/europe-west1"
	web    = parent + "/services/web"
	// minimal is the smallest valid service.
	minimal = `{"template": {"containers": [{"image": "web:1"}]}}`
)

// A client holds Google's clients, connected to an emulator of its own.
type client struct {
	*run.ServicesClient
	revisions     *run.RevisionsClient
	jobs          *run.JobsClient
	executions    *run.ExecutionsClient
	pools         *run.WorkerPoolsClient
	schedules     *scheduler.CloudSchedulerClient
	subscriptions *pubsub.SubscriptionAdminClient
	topics        *pubsub.TopicAdminClient
	emulator      *emulator.Emulator
	address       string
	t             testing.TB
}

// onBothTransports runs a test over gRPC and over REST.
func onBothTransports(t *testing.T, config emulator.Config, test func(*testing.T, *client)) {
	t.Run("grpc", func(t *testing.T) { test(t, connect(t, config)) })
	t.Run("rest", func(t *testing.T) {
		c := start(t, config)
		options := []option.ClientOption{option.WithEndpoint("http://" + c.address), option.WithoutAuthentication()}
		c.ServicesClient = must(run.NewServicesRESTClient(t.Context(), options...))
		c.revisions = must(run.NewRevisionsRESTClient(t.Context(), options...))
		c.jobs = must(run.NewJobsRESTClient(t.Context(), options...))
		c.executions = must(run.NewExecutionsRESTClient(t.Context(), options...))
		c.pools = must(run.NewWorkerPoolsRESTClient(t.Context(), options...))
		c.schedules = must(scheduler.NewCloudSchedulerRESTClient(t.Context(), options...))
		c.subscriptions = must(pubsub.NewSubscriptionAdminRESTClient(t.Context(), options...))
		c.topics = must(pubsub.NewTopicAdminRESTClient(t.Context(), options...))
		test(t, c)
	})
}

func start(t testing.TB, config emulator.Config) *client {
	e := emulator.New(config)
	t.Cleanup(e.Close)
	return &client{emulator: e, address: must(e.Start()), t: t}
}

func connect(t testing.TB, config emulator.Config) *client {
	c := start(t, config)
	c.dial(c.address, grpc.WithTransportCredentials(insecure.NewCredentials()))
	return c
}

func (c *client) dial(target string, options ...grpc.DialOption) {
	conn := must(grpc.NewClient("passthrough:///"+target, options...))
	c.t.Cleanup(func() { conn.Close() })
	c.ServicesClient = must(run.NewServicesClient(c.t.Context(), option.WithGRPCConn(conn)))
	c.revisions = must(run.NewRevisionsClient(c.t.Context(), option.WithGRPCConn(conn)))
	c.jobs = must(run.NewJobsClient(c.t.Context(), option.WithGRPCConn(conn)))
	c.executions = must(run.NewExecutionsClient(c.t.Context(), option.WithGRPCConn(conn)))
	c.pools = must(run.NewWorkerPoolsClient(c.t.Context(), option.WithGRPCConn(conn)))
	c.schedules = must(scheduler.NewCloudSchedulerClient(c.t.Context(), option.WithGRPCConn(conn)))
	c.subscriptions = must(pubsub.NewSubscriptionAdminClient(c.t.Context(), option.WithGRPCConn(conn), option.WithoutAuthentication()))
	c.topics = must(pubsub.NewTopicAdminClient(c.t.Context(), option.WithGRPCConn(conn), option.WithoutAuthentication()))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// fromJSON decodes text into m and returns m.
func fromJSON[M proto.Message](m M, text string) M {
	return must(m, protojson.Unmarshal([]byte(text), m))
}

func parse(text string) *runpb.Service { return fromJSON(&runpb.Service{}, text) }

// named parses a service and gives it a name.
func named(name, text string) *runpb.Service {
	s := parse(text)
	s.Name = name
	return s
}

func (c *client) startCreate(id, text string) (*run.CreateServiceOperation, error) {
	return c.CreateService(c.t.Context(), &runpb.CreateServiceRequest{Parent: parent, ServiceId: id, Service: parse(text)})
}

func (c *client) create(id, text string) (*runpb.Service, error) {
	op, err := c.startCreate(id, text)
	if err != nil {
		return nil, err
	}
	return op.Wait(c.t.Context())
}

func (c *client) send(request *runpb.UpdateServiceRequest) (*runpb.Service, error) {
	op, err := c.UpdateService(c.t.Context(), request)
	if err != nil {
		return nil, err
	}
	return op.Wait(c.t.Context())
}

func (c *client) update(s *runpb.Service, mask ...string) (*runpb.Service, error) {
	request := &runpb.UpdateServiceRequest{Service: s}
	if len(mask) > 0 {
		request.UpdateMask = &fieldmaskpb.FieldMask{Paths: mask}
	}
	return c.send(request)
}

func (c *client) get(name string) (*runpb.Service, error) {
	return c.GetService(c.t.Context(), &runpb.GetServiceRequest{Name: name})
}

// wantError checks an error's status, such as "ABORTED", and part of its message, on either transport.
func wantError(t *testing.T, err error, wantStatus, wantText string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want %s", wantStatus)
	}
	matches := code.Code(status.Code(err)).String() == wantStatus
	if rest, ok := errors.AsType[*googleapi.Error](err); ok {
		matches = strings.Contains(rest.Body, `"status":"`+wantStatus+`"`)
	}
	if !matches || !strings.Contains(err.Error(), wantText) {
		t.Fatalf("got %v, want %s with %q", err, wantStatus, wantText)
	}
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, protocmp.Transform()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
