package cloudrun

import (
	"context"

	run "cloud.google.com/go/run/apiv2"
	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/protobuf/types/known/fieldmaskpb"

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
	// Next would hide an empty page, and with it the regions that it calls unreachable.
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
	var op interface {
		Name() string
		Metadata() (*runpb.Service, error)
	}
	var err error
	service := kind.AsService(w.Object)
	switch w.Verb {
	case kind.Create:
		r := &runpb.CreateServiceRequest{Parent: id.Parent(), ServiceId: id.Name, Service: service, ValidateOnly: validateOnly}
		op, err = s.CreateService(ctx, r, transport.NoRetry)
	case kind.Update:
		r := &runpb.UpdateServiceRequest{Service: service, ForceNewRevision: w.ForceRevision, ValidateOnly: validateOnly}
		if w.Mask != nil {
			r.UpdateMask = &fieldmaskpb.FieldMask{Paths: w.Mask}
		}
		op, err = s.UpdateService(ctx, r, transport.NoRetry)
	case kind.Delete:
		r := &runpb.DeleteServiceRequest{Name: service.GetName(), Etag: service.GetEtag(), ValidateOnly: validateOnly}
		op, err = s.DeleteService(ctx, r, transport.NoRetry)
	}
	if err != nil {
		return "", kind.Service.Absent(), err
	}
	accepted, _ := op.Metadata() // nil if the server sent none
	return op.Name(), accepted, nil
}
