package cloudrun

import (
	"cmp"
	"context"
	"net/url"
	"regexp"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
)

// routingHeader tells Google's global endpoint which region a gRPC call is for.
const routingHeader = "x-goog-request-params"

var locationInName = regexp.MustCompile(`^projects/[^/]+/locations/([^/]+)`)

// RouteByLocation is a gRPC interceptor that adds the location to the routing header. For IAM policies and operations,
// the client library sends only the resource name. The interceptor rewrites the existing header, because the library
// would send a value from the context as a second header.
func RouteByLocation(
	ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption,
) error {
	headers, _ := metadata.FromOutgoingContext(ctx)
	for i, value := range headers[routingHeader] {
		headers[routingHeader][i] = withLocation(value)
	}
	return invoke(metadata.NewOutgoingContext(ctx, headers), method, request, reply, conn, options...)
}

func withLocation(header string) string {
	params, _ := url.ParseQuery(header) // cannot fail, because the library just encoded it
	match := locationInName.FindStringSubmatch(cmp.Or(params.Get("resource"), params.Get("name")))
	if match == nil {
		return header
	}
	params.Set("location", match[1])
	return params.Encode()
}
