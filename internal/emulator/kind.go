package emulator

import (
	"regexp"
	"strings"

	apipb "google.golang.org/genproto/googleapis/api"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"
)

// A kind is one collection of the API, such as services. All kinds share one
// lifecycle: etags, generations, operations, rollouts, policies, deletion and lists.
type kind struct {
	noun       string // in the names of methods: "Service"
	collection string // in resource names: "services"
	field      string // that holds the resource in a request: "service"

	idForm *regexp.Regexp
	idRule string // the server's words for idForm

	newController func(*Emulator, *resource) controller
}

// permission gives the full name of one of the kind's permissions, such as "run.services.get".
func (k *kind) permission(verb string) string {
	return "run." + strings.ToLower(k.collection) + "." + verb
}

func (k *kind) errNotFound(a address) error {
	return errNotFound(strings.ToUpper(k.field), a.id, a)
}

// A controller does for one resource what is particular to its kind. The lifecycle
// calls it with the emulator's lock held. Up to accept, the resource is as it was before the write.
type controller interface {
	// prepare fills the defaults into the write's spec, and refuses it if it is invalid or not allowed.
	prepare(w write) error
	// checkConflicts refuses a write that would change something, but does not go with what is stored.
	checkConflicts(w write) error
	// accept starts whatever the write asks for, such as a revision.
	accept(w write, now *timestamppb.Timestamp)
	// settle ends the rollout, and gives the reason why it failed, or nil.
	settle(now *timestamppb.Timestamp) *failure
	// render adds the kind's own output to a view that has the spec and the metadata.
	render(view message)
}

// A message is a resource of any kind, as the API sends it.
type message interface {
	proto.Message
	GetName() string
	GetUid() string
	GetEtag() string
	GetLaunchStage() apipb.LaunchStage
}
