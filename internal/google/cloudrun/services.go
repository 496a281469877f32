package cloudrun

import (
	"context"

	run "cloud.google.com/go/run/apiv2"
	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/google/transport"
)

// services is the collection of kind.Service.
type services struct{ *run.ServicesClient }

func (s services) get(ctx context.Context, id addr.ID) (kind.Root, error) {
	return s.GetService(ctx, &runpb.GetServiceRequest{Name: id.FullName()}, transport.NoRetry)
}

func (s services) list(ctx context.Context, l addr.Location, size int, token string, into *listing) (string, error) {
	it := s.ListServices(ctx, &runpb.ListServicesRequest{Parent: l.Parent()}, transport.NoRetry)
	// The iterator's Next method would skip an empty page, and lose the unreachable regions that the page reports.
	page, next, err := it.InternalFetch(size, token)
	for _, service := range page {
		into.resources = append(into.resources, service)
	}
	response, _ := it.Response.(*runpb.ListServicesResponse)
	for _, location := range response.GetUnreachable() {
		into.unreachable = append(into.unreachable, addr.ShortName(location))
	}
	return next, err
}

func (s services) write(ctx context.Context, id addr.ID, w *kind.Write, validateOnly bool) (string, kind.Root, error) {
	service := kind.AsService(w.Object)
	switch w.Verb {
	case kind.Create:
		r := &runpb.CreateServiceRequest{Parent: id.Parent(), ServiceId: id.Name, Service: service, ValidateOnly: validateOnly}
		return accepted[*runpb.Service](s.CreateService(ctx, r, transport.NoRetry))
	case kind.Update:
		r := &runpb.UpdateServiceRequest{Service: service, UpdateMask: maskOf(w), ForceNewRevision: w.ForceRevision, ValidateOnly: validateOnly}
		return accepted[*runpb.Service](s.UpdateService(ctx, r, transport.NoRetry))
	}
	r := &runpb.DeleteServiceRequest{Name: service.GetName(), Etag: service.GetEtag(), ValidateOnly: validateOnly}
	return accepted[*runpb.Service](s.DeleteService(ctx, r, transport.NoRetry))
}
