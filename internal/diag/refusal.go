package diag

import "fmt"

// A Refusal is an error that says why a resource must not be changed. It becomes
// a Diagnostic once the caller has found the position of its field.
type Refusal struct {
	Rule, Message string
	// Field is the path of the field that caused the refusal. It is empty if the refusal is about the whole resource.
	Field []string
}

func (r Refusal) Error() string { return r.Message }

// Refuse returns a Refusal about a whole resource.
func Refuse(rule, format string, args ...any) error { return RefuseField(nil, rule, format, args...) }

// RefuseField returns a Refusal about one field.
func RefuseField(field []string, rule, format string, args ...any) error {
	return Refusal{Rule: rule, Message: fmt.Sprintf(format, args...), Field: field}
}

// A PositionedError is an error whose cause is at a known place in the user's files.
type PositionedError struct{ Diagnostic }

func (e PositionedError) Error() string { return e.String() }
