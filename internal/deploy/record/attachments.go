package record

// Attachments lists the things outside Cloud Run that belong to a resource, such as its
// schedules. The first key is the CUE field that declares them, and the second is the attachment's ID.
type Attachments map[string]map[string]Attachment

// An Attachment is what is recorded of one. The zero value means that it is not recorded.
type Attachment struct {
	// Name is its key in the configuration.
	Name string `json:"name"`
	// Declares lists its declared fields that would be left alone if they had never been declared.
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
