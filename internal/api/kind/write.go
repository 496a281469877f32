package kind

// A Verb is the type of a write.
type Verb string

// The verbs. Each is the prefix of the API method's name, as in CreateService.
const (
	Create Verb = "Create"
	Update Verb = "Update"
	Delete Verb = "Delete"
)

// A Write is a request to create, update or delete a resource of any kind.
type Write struct {
	Verb Verb
	// Object is the resource to store. For an update or a deletion, it has the etag that was read.
	Object Root
	// Mask limits an update to these fields, given by their protobuf names. If it is empty, all fields are written.
	Mask []string
	// ForceRevision asks for a new revision even if the template is unchanged.
	ForceRevision bool
}
