package emulator

import (
	"regexp"
	"strings"

	apipb "google.golang.org/genproto/googleapis/api"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"
)

// A kind is one collection of the API, such as services. All kinds share one
// lifecycle: etags, generations, operations, rollouts, policies, deletion and lists.
type kind struct {
	noun       string // as in method names: "Service"
	collection string // as in resource names: "services"
	field      string // the request field that holds the resource: "service"

	idForm *regexp.Regexp
	idRule string // the server's error message for an ID that does not match idForm

	// regional is set for kinds that cannot be listed in location "-". These kinds also return 403 for an unknown region,
	// and are listed newest first.
	regional bool

	newController func(*Emulator, *resource) controller
}

// permission returns the full name of one of the kind's permissions, such as "run.services.get".
func (k *kind) permission(verb string) string {
	return "run." + strings.ToLower(k.collection) + "." + verb
}

// checkRegion rejects a region that does not exist.
func (k *kind) checkRegion(region string) error {
	switch {
	case regionForm.MatchString(region):
		return nil
	case k.regional && region != allRegions:
		return status.Errorf(codes.PermissionDenied, "Permission denied on 'locations/%s' (or it may not exist)", region)
	}
	return errUnsupportedRegion(region)
}

// errMissing returns the error for a resource that does not exist in a's region.
func (k *kind) errMissing(what, id string, a address) error {
	if err := k.checkRegion(a.region); err != nil && k.regional {
		return err
	}
	return errNotFound(what, id, a)
}

func (k *kind) errNotFound(a address) error {
	return k.errMissing(strings.ToUpper(k.field), a.id, a)
}

// A controller implements the kind-specific behaviour of one resource. Its methods are called with the emulator's lock
// held. Until accept returns, the resource still holds its state from before the write.
type controller interface {
	// prepare fills in the defaults of the write's spec. It returns an error if the write is invalid or not permitted.
	prepare(w write) error
	// checkConflicts rejects a write that conflicts with the stored state. It is not called for a write that changes nothing.
	checkConflicts(w write) error
	// accept creates the revision or execution that the write requires, if any.
	accept(w write, now *timestamppb.Timestamp)
	// settle runs when the rollout time has elapsed. It returns the reason why the rollout failed, or nil.
	settle(now *timestamppb.Timestamp) *failure
	// busy is called after settle and reports whether the rollout is still in progress. If so, the controller must end it later.
	busy() bool
	// discard stops any work in progress for a resource that is being deleted.
	discard()
	// render adds the kind-specific output fields to view, which already holds the spec and the metadata.
	render(view message)
}

// A message is a resource of any kind, as the API sends it.
type message interface {
	proto.Message
	GetName() string
	GetUid() string
	GetEtag() string
	GetCreateTime() *timestamppb.Timestamp
	GetLaunchStage() apipb.LaunchStage
}
