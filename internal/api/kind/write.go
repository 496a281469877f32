package kind

// A Verb is what a write does.
type Verb string

// The verbs, spelt as they start the names of the API's methods.
const (
	Create Verb = "Create"
	Update Verb = "Update"
	Delete Verb = "Delete"
)

// A Write is one change of a resource, in terms that fit every kind.
type Write struct {
	Verb Verb
	// Object is the resource to store. For an update or a deletion, it has the etag that was read.
	Object Root
	// Mask limits an update to these fields, by their protobuf names. Without it, all are written.
	Mask []string
	// ForceRevision asks for a new revision even if the template is unchanged.
	ForceRevision bool
}
