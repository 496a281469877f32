package emulatortest

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const (
	gcloudVersion = "588.0.0"
	nonceLabel    = "client.knative.dev/nonce"
)

// A deployer is a tool that edits a service and leaves its marks on it.
type deployer struct {
	client  string
	deploys bool   // it creates a missing service, and always makes a revision
	suffix  string // of the names it gives to revisions; empty if it leaves a nonce instead
}

func (d deployer) run(in *invocation) error {
	flags, all := newFlags(), settings()
	for name := range all {
		flags.String(name, "", "")
	}
	container, suffix, tag := flags.String("container", "", ""), flags.String("revision-suffix", "", ""), flags.String("tag", "", "")
	noTraffic := flags.Bool("no-traffic", false, "")
	w, _, err := in.newWriter(flags, "SERVICE")
	if err != nil {
		return err
	}
	service, err := w.get()
	creating := status.Code(err) == codes.NotFound && d.deploys
	switch {
	case creating && *noTraffic:
		return errors.New("--no-traffic not supported when creating a new service")
	case creating:
		service = newService(*container)
	case err != nil:
		return err
	}

	target, newRevision := draft{service, containerOf(service.Template, *container)}, d.deploys || *suffix != "" || *tag != ""
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if flag := flags.Lookup(name); flag.Changed {
			if err := all[name].apply(target, flag.Value.String()); err != nil {
				return fmt.Errorf("--%s: %w", name, err)
			}
			newRevision = newRevision || !all[name].serviceOnly
		}
	}
	d.sign(&service.Client, &service.ClientVersion)
	if !newRevision {
		return w.update(service, "client", "client_version", "ingress", "scaling")
	}
	d.markRevision(service, path.Base(w.name), *suffix, *tag != "")
	if *noTraffic {
		pinLatest(service)
	}
	if *tag != "" {
		setTag(service, *tag, service.Template.Revision)
	}
	if creating {
		return w.create(service)
	}
	return w.update(service)
}

// newService is what gcloud starts from.
func newService(container string) *runpb.Service {
	return &runpb.Service{
		Traffic: []*runpb.TrafficTarget{{Type: toLatest, Percent: 100}},
		Template: &runpb.RevisionTemplate{Containers: []*runpb.Container{{
			Name:      container,
			Ports:     []*runpb.ContainerPort{{ContainerPort: 8080}},
			Resources: &runpb.ResourceRequirements{CpuIdle: true, StartupCpuBoost: true, Limits: map[string]string{}},
		}}},
	}
}

// containerOf gives the container with that name, which it adds if need be, or
// without a name the one that has the port.
func containerOf(t *runpb.RevisionTemplate, name string) *runpb.Container {
	for _, c := range t.Containers {
		if name == "" && len(c.Ports) > 0 || name != "" && c.Name == name {
			return c
		}
	}
	added := &runpb.Container{Name: name, Resources: &runpb.ResourceRequirements{CpuIdle: true, Limits: map[string]string{}}}
	t.Containers = append(t.Containers, added)
	return added
}

func (d deployer) sign(client, version *string) {
	*client, *version = d.client, ""
	if d.client == "gcloud" {
		*version = gcloudVersion
	}
}

// markRevision makes the template differ from the last, by a name or else by a nonce.
func (d deployer) markRevision(service *runpb.Service, id, suffix string, tagged bool) {
	t, generation := service.Template, service.Generation+1
	d.sign(&t.Client, &t.ClientVersion)
	delete(t.Labels, nonceLabel)
	switch {
	case suffix != "":
		t.Revision = id + "-" + suffix
	case tagged || d.suffix != "":
		t.Revision = fmt.Sprintf("%s-%05d-%s", id, generation, cmp.Or(d.suffix, "gcl"))
	default:
		t.Revision = ""
		letters := strings.Map(func(digit rune) rune { return digit - '0' + 'a' }, fmt.Sprintf("%010d", generation))
		setLabel(&t.Labels, nonceLabel, letters)
	}
}

func setLabel(labels *map[string]string, key, value string) {
	if *labels == nil {
		*labels = map[string]string{}
	}
	(*labels)[key] = value
}
