package record

// Attachments lists the things outside Cloud Run that belong to a resource, such as its
// schedules. The first key is the CUE field that declares them, and the second is the attachment's ID.
type Attachments map[string]map[string]Attachment

// An Attachment is the record of one attachment. The zero value means that the attachment is not recorded.
type Attachment struct {
	// Name is the attachment's key in the configuration.
	Name string `json:"name"`
	// Declares lists the declared fields that runcue manages only because they are declared, such as "paused".
	Declares []string `json:"declares,omitempty"`
}

// Set records an attachment, unless it is the zero value.
func (a *Attachments) Set(field, id string, attachment Attachment) {
	if attachment.Name == "" {
		return
	}
	if *a == nil {
		*a = Attachments{}
	}
	if (*a)[field] == nil {
		(*a)[field] = map[string]Attachment{}
	}
	(*a)[field][id] = attachment
}

// With returns a copy in which the other's entries replace those with the same IDs.
func (a Attachments) With(other Attachments) Attachments {
	var merged Attachments
	for _, source := range []Attachments{a, other} {
		for field, attachments := range source {
			for id, attachment := range attachments {
				merged.Set(field, id, attachment)
			}
		}
	}
	return merged
}
