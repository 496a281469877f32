package emulator

import (
	"fmt"
	"regexp"

	"cloud.google.com/go/run/apiv2/runpb"
)

var versionForm = regexp.MustCompile(`^[\w-]+$`)

// validateSent checks what the server does not fill in, before it fills in the rest.
func (c *Config) validateSent(s *runpb.Service) error {
	const badVersion = "should have only alphanumeric characters, hyphens and underscores."
	var v violations
	for i, container := range s.GetTemplate().GetContainers() {
		field := fmt.Sprintf("template.containers[%d]", i)
		for j, port := range container.GetPorts() {
			v.refuse(port.GetContainerPort() == 0, fmt.Sprintf("%s.ports[%d].container_port", field, j), "must be 0 < port < 65536.")
		}
		for j, env := range container.GetEnv() {
			ref := env.GetValueSource().GetSecretKeyRef()
			version := ref.GetVersion()
			if c.has(FillSecretVersion) {
				fill(&version, "latest")
			}
			v.refuse(ref != nil && !versionForm.MatchString(version),
				fmt.Sprintf("%s.env[%d].value_source.secret_key_ref.version", field, j), badVersion)
		}
	}
	for i, volume := range s.GetTemplate().GetVolumes() {
		for j, item := range volume.GetSecret().GetItems() {
			v.refuse(!versionForm.MatchString(item.GetVersion()), fmt.Sprintf("template.volumes[%d].secret.items[%d].version", i, j), badVersion)
		}
	}
	scaling := s.GetScaling()
	bounded := scaling.GetMinInstanceCount() > 0 || scaling.GetMaxInstanceCount() > 0
	v.refuse(bounded && scaling.GetScalingMode() == runpb.ServiceScaling_MANUAL && c.has(ManualRefusesBounds),
		"scaling", "min_instance_count and max_instance_count cannot be set with manual scaling.")
	return v.err()
}
