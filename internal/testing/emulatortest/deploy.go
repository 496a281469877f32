package emulatortest

import (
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

// A deployer is a tool that edits a service and records its own client name and version on it.
type deployer int

const (
	gcloudUpdate deployer = iota // needs the service to exist, and makes a revision only if a flag asks for one
	gcloudDeploy                 // creates a missing service, and always makes a revision
	console                      // is like gcloudDeploy, but names every revision
)

// A deployment holds the parsed flags of a deployer's command.
type deployment struct {
	suffix, tag string
	noTraffic   bool
	settings    map[string]string // the value of each flag that was set
}

func parseDeployment(in *invocation) (*writer, deployment, error) {
	asked, flags := deployment{settings: map[string]string{}}, newFlags()
	flags.StringVar(&asked.suffix, "revision-suffix", "", "")
	flags.StringVar(&asked.tag, "tag", "", "")
	flags.BoolVar(&asked.noTraffic, "no-traffic", false, "")
	for name := range settings() {
		flags.Func(name, "", func(value string) error {
			asked.settings[name] = value
			return nil
		})
	}
	w, _, err := in.newWriter(flags, "SERVICE", services)
	return w, asked, err
}

func (asked deployment) needsRevision() bool {
	for name := range templateSettings() {
		if _, given := asked.settings[name]; given {
			return true
		}
	}
	return asked.suffix != "" || asked.tag != ""
}

func (asked deployment) applySettings(service *runpb.Service) error {
	containers := service.Template.Containers
	ingress := slices.IndexFunc(containers, func(c *runpb.Container) bool { return len(c.Ports) > 0 })
	if ingress < 0 {
		return errors.New("no container has a port")
	}
	target, all := draft{service, containers[ingress]}, settings()
	for _, name := range slices.Sorted(maps.Keys(asked.settings)) {
		if err := all[name](target, asked.settings[name]); err != nil {
			return fmt.Errorf("--%s: %w", name, err)
		}
	}
	return nil
}

func (d deployer) run(in *invocation) error {
	w, asked, err := parseDeployment(in)
	if err != nil {
		return err
	}
	service, err := w.getService()
	creating := status.Code(err) == codes.NotFound && d != gcloudUpdate
	switch {
	case creating && asked.noTraffic:
		return errors.New("--no-traffic not supported when creating a new service")
	case creating:
		service = newService()
	case err != nil:
		return err
	}

	if err := asked.applySettings(service); err != nil {
		return err
	}
	service.Client, service.ClientVersion = d.client()
	if d == gcloudUpdate && !asked.needsRevision() {
		return w.update(service, "client", "client_version", "ingress", "scaling")
	}
	d.forceRevision(service, path.Base(w.name), asked)
	if asked.noTraffic {
		pinLatest(service)
	}
	if asked.tag != "" {
		setTag(service, asked.tag, service.Template.Revision)
	}
	if creating {
		return w.create(service)
	}
	return w.update(service)
}

// newService returns the defaults that gcloud uses for a new service.
func newService() *runpb.Service {
	return &runpb.Service{
		Traffic: []*runpb.TrafficTarget{{Type: toLatest, Percent: 100}},
		Template: &runpb.RevisionTemplate{Containers: []*runpb.Container{{
			Ports:     []*runpb.ContainerPort{{ContainerPort: 8080}},
			Resources: &runpb.ResourceRequirements{CpuIdle: true, StartupCpuBoost: true, Limits: map[string]string{}},
		}}},
	}
}

func (d deployer) client() (name, version string) {
	if d == console {
		return "cloud-console", ""
	}
	return "gcloud", gcloudVersion
}

// forceRevision changes the template so that the write creates a revision. It sets either a revision name or a nonce label.
func (d deployer) forceRevision(service *runpb.Service, id string, asked deployment) {
	t, generation := service.Template, service.Generation+1
	t.Client, t.ClientVersion = d.client()
	delete(t.Labels, nonceLabel)
	switch {
	case asked.suffix != "":
		t.Revision = id + "-" + asked.suffix
	case d == console:
		t.Revision = fmt.Sprintf("%s-%05d-con", id, generation)
	case asked.tag != "":
		t.Revision = fmt.Sprintf("%s-%05d-gcl", id, generation)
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
