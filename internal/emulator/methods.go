package emulator

import (
	"context"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

// A kind groups the methods that count against the same quota and meet the same faults.
type kind int

const (
	kindGet kind = iota
	kindList
	kindWrite
	kindPoll
	kindGetPolicy
	kindSetPolicy
	kindProject
)

// A method is one call of the API.
type method struct {
	service, name string // in gRPC
	route         string // in REST: the verb and the path, with a star for each ID
	shape         string // of the resource name in the request
	nameField     string // of the request, that holds the resource name
	bodyField     string // of the request, that a REST body fills; empty for the whole request
	permission    string
	kind          kind
	handler
}

// A handler answers a method. It never changes the request, and the answer may
// share memory with the emulator's state, which is replaced rather than changed.
type handler struct {
	request protoreflect.MessageType
	serve   func(*Emulator, context.Context, *Call) (proto.Message, error)
}

func methods() []*method {
	const (
		services   = "google.cloud.run.v2.Services"
		revisions  = "google.cloud.run.v2.Revisions"
		operations = "google.longrunning.Operations"
		location   = "projects/*/locations/*"
		service    = location + "/services/*"
		revision   = service + "/revisions/*"
		operation  = location + "/operations/*"
	)
	return []*method{
		{services, "GetService", "GET /v2/" + service, service, "name", "", "run.services.get", kindGet, locked((*Emulator).getService)},
		{services, "ListServices", "GET /v2/" + location + "/services", location, "parent", "", "run.services.list", kindList, locked((*Emulator).listServices)},
		{services, "CreateService", "POST /v2/" + location + "/services", location, "parent", "service", "run.services.create", kindWrite, locked((*Emulator).createService)},
		{services, "UpdateService", "PATCH /v2/" + service, service, "service.name", "service", "run.services.update", kindWrite, locked((*Emulator).updateService)},
		{services, "DeleteService", "DELETE /v2/" + service, service, "name", "", "run.services.delete", kindWrite, locked((*Emulator).deleteService)},
		{services, "GetIamPolicy", "GET /v2/" + service + ":getIamPolicy", service, "resource", "", "run.services.getIamPolicy", kindGetPolicy, locked((*Emulator).getPolicy)},
		{services, "SetIamPolicy", "POST /v2/" + service + ":setIamPolicy", service, "resource", "", setPolicyPermission, kindSetPolicy, locked((*Emulator).setPolicy)},
		{services, "TestIamPermissions", "POST /v2/" + service + ":testIamPermissions", service, "resource", "", "", kindGetPolicy, locked((*Emulator).testPermissions)},
		{revisions, "GetRevision", "GET /v2/" + revision, revision, "name", "", "run.revisions.get", kindGet, locked((*Emulator).getRevision)},
		{revisions, "ListRevisions", "GET /v2/" + service + "/revisions", service, "parent", "", "run.revisions.list", kindList, locked((*Emulator).listRevisions)},
		{operations, "GetOperation", "GET /v2/" + operation, operation, "name", "", "run.operations.get", kindPoll, locked((*Emulator).getOperation)},
		{operations, "WaitOperation", "POST /v2/" + operation + ":wait", operation, "name", "", "run.operations.get", kindPoll, blocking((*Emulator).waitOperation)},
		{"", "GetProject", "GET /v3/projects/*", "projects/*", "value", "", "resourcemanager.projects.get", kindProject, locked((*Emulator).getProject)},
	}
}

// blocking makes a handler of a function that takes the emulator's lock itself.
func blocking[Req, Resp proto.Message](serve func(*Emulator, context.Context, *Call, Req) (Resp, error)) handler {
	var request Req
	return handler{request.ProtoReflect().Type(), func(e *Emulator, ctx context.Context, call *Call) (proto.Message, error) {
		return serve(e, ctx, call, call.Request.(Req))
	}}
}

// locked makes a handler of a function that needs the emulator's lock held.
func locked[Req, Resp proto.Message](serve func(*Emulator, *Call, Req) (Resp, error)) handler {
	return blocking(func(e *Emulator, _ context.Context, call *Call, request Req) (Resp, error) {
		e.mu.Lock()
		defer e.mu.Unlock()
		return serve(e, call, request)
	})
}

// getProject is Resource Manager's lookup of a project's number, over REST only.
func (e *Emulator) getProject(_ *Call, name *wrapperspb.StringValue) (*structpb.Struct, error) {
	project := parseResource(name.GetValue()).project
	return structpb.NewStruct(map[string]any{
		"name": "projects/" + e.config.projectNumber(project), "projectId": project, "state": "ACTIVE",
	})
}
