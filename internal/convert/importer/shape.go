package importer

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/convert/document"
)

// shape builds s.body from the spec, using runcue's short forms wherever they are equivalent.
func (s *resource) shape() error {
	body, err := document.FromMessage(s.spec)
	if err != nil {
		return err
	}
	s.body = body
	s.writeStatedDefaults()
	template := s.body.Get(s.Kind.WorkloadPath()...)
	containers := template.Get("containers").Elements()
	if s.Kind.HasCPUIdle {
		writeCPUIdle(kind.WorkloadOf(s.spec), containers)
	}
	for _, c := range containers {
		shapeEnv(c)
		byName(c, "volumeMounts")
		moveLast(c, "resources", "env", "volumeMounts", "startupProbe", "livenessProbe", "readinessProbe")
	}
	nameIngress(containers)
	byName(template, "containers")
	for _, v := range template.Get("volumes").Elements() {
		writeOctal(v.Get("secret", "defaultMode"))
		for _, item := range v.Get("secret", "items").Elements() {
			writeOctal(item.Get("mode"))
		}
	}
	byName(template, "volumes")
	for _, field := range []string{"timeout", "encryptionKeyShutdownDuration"} {
		shortenDuration(template.Get(field))
	}
	for _, target := range s.body.Get(s.Kind.SplitPath()...).Elements() {
		// Drop the type if the revision implies it. A contradictory type stays, for vet to report.
		if strings.HasSuffix(target.Get("type").Scalar(), "_REVISION") == (target.Get("revision") != nil) {
			target.Take("type")
		}
	}
	moveLast(template, "labels", "annotations", "scaling", "vpcAccess", "containers", "volumes", "sandboxes")
	moveLast(s.body.Get("template"), "template")
	moveLast(s.body, "template", "traffic", "instanceSplits")
	return nil
}

// writeCPUIdle writes cpuIdle explicitly, unless every container has the value that meaning.DefaultCPUIdle would default to.
func writeCPUIdle(t kind.Workload, containers []*document.Node) {
	implied := !meaning.HasGPU(t) && !slices.ContainsFunc(t.GetContainers(), func(c *runpb.Container) bool { return !meaning.CPUIdle(c) })
	for i, c := range t.GetContainers() {
		switch {
		case c.GetResources() == nil:
		case implied:
			containers[i].Take("resources", "cpuIdle")
		default:
			containers[i].Put(document.Bare(strconv.FormatBool(meaning.CPUIdle(c))), "resources", "cpuIdle")
		}
	}
}

// nameIngress names an unnamed ingress container, or an unnamed only container, "app", so that the map form can be used.
// A plan does not treat that container's name alone as a change.
func nameIngress(containers []*document.Node) {
	var unnamed []*document.Node
	for _, c := range containers {
		if c.Get("name").Scalar() == "app" {
			return
		}
		if c.Get("name") == nil {
			unnamed = append(unnamed, c)
		}
	}
	if len(unnamed) == 1 && (len(containers) == 1 || unnamed[0].Get("ports") != nil) {
		unnamed[0].Put(document.Text("app"), "name")
	}
}

// byName converts the list in the field to a map, if every item has a unique name.
func byName(owner *document.Node, field string) {
	list := owner.Get(field)
	names := map[string]bool{"": true}
	for _, item := range list.Elements() {
		name := item.Get("name").Scalar()
		if names[name] {
			return
		}
		names[name] = true
	}
	if list.IsEmpty() {
		return
	}
	for _, item := range list.Items {
		name := item.Take("name")
		list.Fields = append(list.Fields, document.Field{Key: name.Text, Value: item})
	}
	list.Kind, list.Items = document.Map, nil
}

// shapeEnv converts a container's env to the map form.
// It keeps the list if a value refers to another variable as $(NAME), because the map form is sorted by name.
func shapeEnv(container *document.Node) {
	env := container.Get("env")
	for _, user := range env.Elements() {
		value := user.Get("value").Scalar()
		if strings.Contains(value, "$(") && slices.ContainsFunc(env.Items, func(used *document.Node) bool {
			return strings.Contains(value, "$("+used.Get("name").Scalar()+")")
		}) {
			return
		}
	}
	byName(container, "env")
	for _, f := range env.Entries() {
		short := cmp.Or(f.Value.Get("value"), f.Value.Get("valueSource", "secretKeyRef"), document.Text(""))
		if short.Get("version").Scalar() == meaning.DefaultSecretVersion {
			short.Take("version")
		}
		*f.Value = *short
	}
}

func shortenDuration(n *document.Node) {
	length, err := time.ParseDuration(n.Scalar())
	switch {
	case err != nil || length <= time.Minute:
	case length%time.Hour == 0:
		n.Text = strconv.Itoa(int(length.Hours())) + "h"
	case length%time.Minute == 0:
		n.Text = strconv.Itoa(int(length.Minutes())) + "m"
	}
}

func writeOctal(mode *document.Node) {
	if bits, err := strconv.Atoi(mode.Scalar()); err == nil {
		mode.Text = fmt.Sprintf("%O", bits)
	}
}

// moveLast puts the fields at the end, so that short settings come before long blocks.
func moveLast(n *document.Node, keys ...string) {
	for _, key := range keys {
		value := n.Take(key)
		if value != nil {
			n.Put(value, key)
		}
	}
}
