package emulator

import (
	"fmt"
	"regexp"
)

var versionForm = regexp.MustCompile(`^[\w-]+$`)

// sentWorkload checks the template at a path as it was sent, before any default is filled in.
func (v *violations) sentWorkload(config *Config, template string, w workload) {
	for i, container := range w.GetContainers() {
		field := fmt.Sprintf("%s.containers[%d]", template, i)
		for j, port := range container.GetPorts() {
			v.refuse(port.GetContainerPort() == 0, fmt.Sprintf("%s.ports[%d].container_port", field, j), "must be 0 < port < 65536.")
		}
		for j, env := range container.GetEnv() {
			ref := env.GetValueSource().GetSecretKeyRef()
			version := ref.GetVersion()
			if config.has(FillSecretVersion) {
				fill(&version, "latest")
			}
			v.refuse(ref != nil && !versionForm.MatchString(version),
				fmt.Sprintf("%s.env[%d].value_source.secret_key_ref.version", field, j), badCharacters)
		}
	}
	for i, volume := range w.GetVolumes() {
		for j, item := range volume.GetSecret().GetItems() {
			v.refuse(!versionForm.MatchString(item.GetVersion()),
				fmt.Sprintf("%s.volumes[%d].secret.items[%d].version", template, i, j), badCharacters)
		}
	}
}
