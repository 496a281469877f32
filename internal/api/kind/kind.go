// Package kind describes the kinds of resource that runcue deploys: their names, where their containers are, and which
// fields a configuration may set.
//
// Code that handles every kind takes a Root or a Workload, and gets field paths from the Kind.
// Only code for service-specific features, such as traffic and URLs, uses runpb.Service directly.
package kind

import (
	"slices"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/runcue/runcue/internal/api/fieldpath"
)

// A Kind is a resource type of the Cloud Run API. Each kind has a single value, so kinds can be compared by pointer.
type Kind struct {
	Noun       string // in messages
	Collection string // in resource names, and as the field of a configuration
	// OwnFields lists the fields that runcue adds to the API's fields in a configuration.
	OwnFields []string
	// HasCPUIdle is set if the kind supports request-based billing.
	HasCPUIdle bool

	absent Root
	// workload is the path of the message that contains the containers.
	workload fieldpath.Path
	// split is the field that divides the work between revisions, or "" if the kind has no revisions.
	split string
	// labeled lists the paths of the messages that have labels and annotations.
	labeled []fieldpath.Path
	// writeMetadata lists the fields that describe a single write and not the resource.
	// It maps each field to the reason why a configuration may not set it.
	writeMetadata map[protoreflect.FullName]string
	// unsupported maps each field that runcue does not support to the reason.
	unsupported map[protoreflect.FullName]string
}

// MultiRegionRefusal explains why multi-region services are not supported.
const MultiRegionRefusal = "a multi-region service has no etag and ignores dry runs, so declare one service for each region"

const (
	v2                   = "google.cloud.run.v2."
	clientReason         = "runcue records itself as the client on every write"
	etagReason           = "runcue sends the etag that it has just read"
	revisionNameReason   = "a revision name can be used only once, so the next change would fail with a 409; Cloud Run names each revision"
	executionTokenReason = `a token starts an execution, and runcue makes its own; declare runOn: "change", or use "runcue run"`
)

// Service is the kind of a Cloud Run service.
var Service = &Kind{
	Noun:       "service",
	Collection: "services",
	OwnFields: []string{
		"dependsOn", "unmanaged", "invokers", "allowCallers", "preventDelete", "skipRules", "pinImages", "schedules", "canary",
		"subscriptions", "iam", "exclusiveInvokers",
	},
	HasCPUIdle: true,

	absent:   (*runpb.Service)(nil),
	workload: fieldpath.Of("template"),
	split:    "traffic",
	labeled:  []fieldpath.Path{nil, fieldpath.Of("template")},
	writeMetadata: map[protoreflect.FullName]string{
		v2 + "Service.etag":                    etagReason,
		v2 + "Service.client":                  clientReason,
		v2 + "Service.client_version":          clientReason,
		v2 + "RevisionTemplate.client":         clientReason,
		v2 + "RevisionTemplate.client_version": clientReason,
		v2 + "RevisionTemplate.revision":       revisionNameReason,
	},
	unsupported: map[protoreflect.FullName]string{v2 + "Service.multi_region_settings": MultiRegionRefusal},
}

// Job is the kind of a Cloud Run job.
var Job = &Kind{
	Noun:       "job",
	Collection: "jobs",
	OwnFields: []string{
		"dependsOn", "unmanaged", "invokers", "preventDelete", "skipRules", "pinImages", "schedules", "runOn", "iam", "exclusiveInvokers",
	},

	absent:   (*runpb.Job)(nil),
	workload: fieldpath.Of("template.template"),
	labeled:  []fieldpath.Path{nil, fieldpath.Of("template")},
	writeMetadata: map[protoreflect.FullName]string{
		v2 + "Job.etag":                         etagReason,
		v2 + "Job.client":                       clientReason,
		v2 + "Job.client_version":               clientReason,
		v2 + "Job.start_execution_token":        executionTokenReason,
		v2 + "Job.run_execution_token":          executionTokenReason,
		v2 + "ExecutionTemplate.client":         clientReason,
		v2 + "ExecutionTemplate.client_version": clientReason,
	},
}

// WorkerPool is the kind of a Cloud Run worker pool.
var WorkerPool = &Kind{
	Noun:       "worker pool",
	Collection: "workerPools",
	OwnFields:  []string{"dependsOn", "unmanaged", "preventDelete", "skipRules", "pinImages", "iam"},

	absent:   (*runpb.WorkerPool)(nil),
	workload: fieldpath.Of("template"),
	split:    "instanceSplits",
	labeled:  []fieldpath.Path{nil, fieldpath.Of("template")},
	writeMetadata: map[protoreflect.FullName]string{
		v2 + "WorkerPool.etag":                           etagReason,
		v2 + "WorkerPool.client":                         clientReason,
		v2 + "WorkerPool.client_version":                 clientReason,
		v2 + "WorkerPool.custom_audiences":               "a worker pool takes no requests, so Cloud Run ignores it",
		v2 + "WorkerPoolRevisionTemplate.client":         clientReason,
		v2 + "WorkerPoolRevisionTemplate.client_version": clientReason,
		v2 + "WorkerPoolRevisionTemplate.revision":       revisionNameReason,
	},
}

// All lists the kinds.
var All = []*Kind{Service, Job, WorkerPool}

// Of returns the kind of a resource, which may be absent.
func Of(r Root) *Kind {
	for _, k := range All {
		if k.Descriptor() == r.ProtoReflect().Descriptor() {
			return k
		}
	}
	return nil
}

// Descriptor describes the kind's root message.
func (k *Kind) Descriptor() protoreflect.MessageDescriptor {
	return k.absent.ProtoReflect().Descriptor()
}

// Absent returns the typed nil pointer that represents a nonexistent resource of this kind.
func (k *Kind) Absent() Root { return k.absent }

// New returns an empty resource of the kind.
func (k *Kind) New() Root { return k.absent.ProtoReflect().New().Interface().(Root) }

// WorkloadPath returns the path of a field of the workload, such as "serviceAccount".
func (k *Kind) WorkloadPath(rest ...string) fieldpath.Path { return k.workload.Child(rest...) }

// ContainerPath returns the path of a container, or of a field in it. The name may be fieldpath.Any.
func (k *Kind) ContainerPath(name string, rest ...string) fieldpath.Path {
	return k.WorkloadPath("containers", name).Child(rest...)
}

// HasRevisions reports whether changing the template of this kind creates a revision.
func (k *Kind) HasRevisions() bool { return k.split != "" }

// SplitPath returns the path of a service's traffic, or of a pool's instance splits. For a job it matches no field.
func (k *Kind) SplitPath() fieldpath.Path { return fieldpath.Path{k.split} }

// HasOwn reports whether field is one of the kind's OwnFields.
func (k *Kind) HasOwn(field string) bool { return slices.Contains(k.OwnFields, field) }
