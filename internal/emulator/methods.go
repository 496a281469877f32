package emulator

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

// A callType groups the methods that share a quota and are subject to the same faults.
type callType int

const (
	getCall callType = iota
	listCall
	writeCall
	pollCall
	getPolicyCall
	setPolicyCall
	projectCall
	logsCall
	metricsCall
	registryCall
	checkCall
)

// A method describes one API method.
type method struct {
	server, name string // the gRPC service, and the method name as in Call.Method
	grpcName     string // the gRPC method name, if it differs from name
	route        string // the HTTP method and REST path, with * for each ID
	kind         *kind  // nil for operations, projects, schedules and Pub/Sub
	permission   string
	callType     callType
	handler      handler
	lookup       *lookup // set only for the methods in lookups.go

	// The following are paths to fields of the request.
	nameField string // holds the resource name
	idField   string // holds the new resource's ID in a create, or a new schedule's full name
	bodyField string // receives the REST body; if empty, the body is the whole request
}

// shape returns the pattern of the resource name in a request, which is the route's path up to its last ID.
func (m *method) shape() string {
	return m.route[strings.Index(m.route, "projects/") : strings.LastIndex(m.route, "*")+1]
}

// resourceOf returns the full name of the request's target.
func (m *method) resourceOf(request proto.Message) string {
	name := stringAt(request.ProtoReflect(), m.nameField)
	if m.idField == "" {
		return name
	}
	id := stringAt(request.ProtoReflect(), m.idField)
	if m.server == schedulerServer {
		return cmp.Or(id, name)
	}
	return name + "/" + m.kind.collection + "/" + id
}

// A handler implements a method. It never modifies the request. The response may share memory with the emulator's
// state, because that state is replaced rather than modified.
type handler struct {
	request protoreflect.MessageType
	serve   func(*Emulator, context.Context, *Call) (proto.Message, error)
}

const locationShape = "projects/*/locations/*"

// methods returns the table of API methods that take protobuf requests.
func methods() []*method {
	return slices.Concat(serviceMethods(), jobMethods(), executionMethods(), poolMethods(),
		scheduleMethods(), pubsubMethods(), commonMethods())
}

// commonMethods returns the methods that belong to no kind.
func commonMethods() []*method {
	const server, operation = "google.longrunning.Operations", locationShape + "/operations/*"
	return []*method{{
		server: server, name: "GetOperation", route: "GET /v2/" + operation, nameField: "name",
		permission: "run.operations.get", callType: pollCall, handler: locked((*Emulator).getOperation),
	}, {
		server: server, name: "WaitOperation", route: "POST /v2/" + operation + ":wait", nameField: "name",
		permission: "run.operations.get", callType: pollCall, handler: blocking((*Emulator).waitOperation),
	}, {
		name: "GetProject", route: "GET /v3/projects/*", nameField: "value",
		permission: "resourcemanager.projects.get", callType: projectCall, handler: locked((*Emulator).getProject),
	}}
}

func (k *kind) server() string { return "google.cloud.run.v2." + k.noun + "s" }

func (k *kind) shape() string { return locationShape + "/" + k.collection + "/*" }

// handlers adapt a kind's request types to the shared lifecycle.
type handlers struct{ get, list, create, update, delete handler }

func (k *kind) lifecycleMethods(h handlers) []*method {
	one, all := k.shape(), locationShape+"/"+k.collection
	return k.servedBy(k.server(), []*method{{
		name: "Get" + k.noun, route: "GET /v2/" + one, nameField: "name",
		permission: k.permission("get"), callType: getCall, handler: h.get,
	}, {
		name: "List" + k.noun + "s", route: "GET /v2/" + all, nameField: "parent",
		permission: k.permission("list"), callType: listCall, handler: h.list,
	}, {
		name: "Create" + k.noun, route: "POST /v2/" + all, nameField: "parent",
		idField: k.field + "_id", bodyField: k.field,
		permission: k.permission("create"), callType: writeCall, handler: h.create,
	}, {
		name: "Update" + k.noun, route: "PATCH /v2/" + one, nameField: k.field + ".name", bodyField: k.field,
		permission: k.permission("update"), callType: writeCall, handler: h.update,
	}, {
		name: "Delete" + k.noun, route: "DELETE /v2/" + one, nameField: "name",
		permission: k.permission("delete"), callType: writeCall, handler: h.delete,
	}})
}

func (k *kind) policyMethods() []*method {
	one := k.shape()
	return k.servedBy(k.server(), []*method{{
		name: "GetIamPolicy", route: "GET /v2/" + one + ":getIamPolicy", nameField: "resource",
		permission: k.permission("getIamPolicy"), callType: getPolicyCall, handler: locked((*Emulator).getPolicy),
	}, {
		name: "SetIamPolicy", route: "POST /v2/" + one + ":setIamPolicy", nameField: "resource",
		permission: k.permission("setIamPolicy"), callType: setPolicyCall, handler: locked((*Emulator).setPolicy),
	}, {
		name: "TestIamPermissions", route: "POST /v2/" + one + ":testIamPermissions", nameField: "resource",
		callType: getPolicyCall, handler: locked((*Emulator).testPermissions),
	}})
}

func (k *kind) revisionMethods() []*method {
	all := k.shape() + "/revisions"
	return k.servedBy("google.cloud.run.v2.Revisions", []*method{{
		name: "GetRevision", route: "GET /v2/" + all + "/*", nameField: "name",
		permission: "run.revisions.get", callType: getCall, handler: locked((*Emulator).getRevision),
	}, {
		name: "ListRevisions", route: "GET /v2/" + all, nameField: "parent",
		permission: "run.revisions.list", callType: listCall, handler: locked((*Emulator).listRevisions),
	}})
}

// servedBy sets the kind and the gRPC server of each of the methods.
func (k *kind) servedBy(server string, methods []*method) []*method {
	for _, m := range methods {
		m.kind, m.server = k, server
	}
	return methods
}

// blocking wraps serve in a handler. The handler does not take the emulator's lock, so serve must take it as needed.
func blocking[Req, Resp proto.Message](serve func(*Emulator, context.Context, *Call, Req) (Resp, error)) handler {
	var request Req
	return handler{request.ProtoReflect().Type(), func(e *Emulator, ctx context.Context, call *Call) (proto.Message, error) {
		return serve(e, ctx, call, call.Request.(Req))
	}}
}

// locked wraps serve in a handler that holds the emulator's lock while serve runs.
func locked[Req, Resp proto.Message](serve func(*Emulator, *Call, Req) (Resp, error)) handler {
	return blocking(func(e *Emulator, _ context.Context, call *Call, request Req) (Resp, error) {
		e.mu.Lock()
		defer e.mu.Unlock()
		return serve(e, call, request)
	})
}

// getProject is Resource Manager's lookup of a project's number, over REST only.
func (e *Emulator) getProject(_ *Call, name *wrapperspb.StringValue) (*structpb.Struct, error) {
	project := parseAddress(name.GetValue()).project
	return structpb.NewStruct(map[string]any{
		"name": "projects/" + e.config.projectNumber(project), "projectId": project, "state": "ACTIVE",
	})
}
