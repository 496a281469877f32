package preflight

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/deploy/attach"
)

// A Type is a type of thing that is checked.
type Type int

// The types, in the order in which a summary lists them.
const (
	Image Type = iota
	SecretVersion
	Account
	ActAs // the deployer's permission to use an account
	Database
	Connector
	Topic
)

// A Subject is one thing to look up. Its name does not depend on the resource that refers to it.
type Subject struct {
	Type Type
	Name string
}

// A reference is a field of a template or an attachment that names a subject.
type reference struct {
	Subject
	field fieldpath.Path
}

// A name becomes part of a URL, and may be printed. One that has another form is left for vet and Cloud Run to refuse.
// In particular, a malformed secret name may be the secret's value.
const projectForm = `\w[\w.:-]*`

var (
	secretForm    = regexp.MustCompile(`^projects/` + projectForm + `/secrets/[\w-]+/versions/[\w-]+$`)
	accountForm   = regexp.MustCompile(`^[\w.-]+@[\w.-]+\.gserviceaccount\.com$`)
	databaseForm  = regexp.MustCompile(`^(` + projectForm + `):([a-z0-9-]+):([a-z0-9-]+)$`)
	connectorForm = regexp.MustCompile(`^projects/` + projectForm + `/locations/[a-z0-9-]+/connectors/[a-z0-9-]+$`)
	topicForm     = regexp.MustCompile(`^projects/` + projectForm + `/topics/[\w.~+%-]+$`)
)

// A collector gathers the references of one resource.
type collector struct {
	id    addr.ID
	found []reference
}

// referencesOf returns what a resource's template refers to. It omits the images of the containers in resolved,
// which have just been looked up.
func referencesOf(id addr.ID, w kind.Workload, resolved []string) []reference {
	c := collector{id: id}
	for i, container := range w.GetContainers() {
		segment := kind.Segment(container, i)
		if container.GetSourceCode() == nil && !slices.Contains(resolved, segment) {
			c.addImage(container.GetImage(), id.Kind.ContainerPath(segment, "image"))
		}
		c.addEnv(container.GetEnv(), id.Kind.ContainerPath(segment, "env"))
	}
	for i, sandbox := range w.GetSandboxes().GetTemplates() {
		field := id.Kind.WorkloadPath("sandboxes", "templates", kind.Segment(sandbox, i))
		c.addImage(sandbox.GetImage(), field.Child("image"))
		c.addEnv(sandbox.GetEnv(), field.Child("env"))
	}
	for i, volume := range w.GetVolumes() {
		c.addVolume(volume, id.Kind.WorkloadPath("volumes", kind.Segment(volume, i)))
	}
	c.addAccount(w.GetServiceAccount(), id.Kind.WorkloadPath("serviceAccount"))

	connector := w.GetVpcAccess().GetConnector()
	if !strings.Contains(connector, "/") {
		connector = "projects/" + id.Project + "/locations/" + id.Region + "/connectors/" + connector
	}
	c.add(Connector, connector, connectorForm, id.Kind.WorkloadPath("vpcAccess", "connector"))
	return c.found
}

// attachmentReferences returns what a resource's new or changed attachments refer to.
func attachmentReferences(prerequisites []attach.Prerequisite) []reference {
	var c collector
	for _, p := range prerequisites {
		c.add(Topic, p.Topic, topicForm, p.Field)
		c.addAccount(p.Account, p.Field)
	}
	return c.found
}

func (c *collector) addAccount(email string, field fieldpath.Path) {
	c.add(Account, strings.ToLower(email), accountForm, field)
	c.add(ActAs, strings.ToLower(email), accountForm, field)
}

func (c *collector) add(t Type, name string, form *regexp.Regexp, field fieldpath.Path) {
	if form.MatchString(name) {
		c.found = append(c.found, reference{Subject{t, name}, field})
	}
}

func (c *collector) addImage(image string, field fieldpath.Path) {
	if image != "" {
		c.found = append(c.found, reference{Subject{Image, image}, field})
	}
}

func (c *collector) addEnv(variables []*runpb.EnvVar, field fieldpath.Path) {
	for i, env := range variables {
		if ref := env.GetValueSource().GetSecretKeyRef(); ref != nil {
			c.addSecret(ref.GetSecret(), ref.GetVersion(), field.Child(kind.Segment(env, i)))
		}
	}
}

func (c *collector) addSecret(secret, version string, field fieldpath.Path) {
	if !strings.Contains(secret, "/") {
		secret = "projects/" + c.id.Project + "/secrets/" + secret
	}
	c.add(SecretVersion, secret+"/versions/"+cmp.Or(version, "latest"), secretForm, field)
}

func (c *collector) addVolume(volume *runpb.Volume, field fieldpath.Path) {
	source := volume.GetSecret()
	if source != nil && len(source.GetItems()) == 0 {
		c.addSecret(source.GetSecret(), "", field.Child("secret", "secret"))
	}
	for i, item := range source.GetItems() {
		c.addSecret(source.GetSecret(), item.GetVersion(), field.Child("secret", "items", strconv.Itoa(i)))
	}
	for i, instance := range volume.GetCloudSqlInstance().GetInstances() {
		c.add(Database, instance, databaseForm, field.Child("cloudSqlInstance", "instances", strconv.Itoa(i)))
	}
}
