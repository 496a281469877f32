package rules

import (
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/genproto/googleapis/api"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/meaning"
)

var keyForm = regexp.MustCompile(`^projects/[^/]+/locations/[^/]+/keyRings/[^/]+/cryptoKeys/[^/]+$`)

func descriptionLength(s *subject) {
	if n := utf8.RuneCountInString(s.payload.GetDescription()); n > 512 {
		s.reportf(at("description"), "the description has %d characters, and may have at most 512", n)
	}
}

// A metadata is one map of labels or annotations.
type metadata struct {
	field   string
	entries map[string]string
}

func (m metadata) at(key string) fieldpath.Path { return fieldpath.Of(m.field).Child(key) }

func (s *subject) labels() []metadata {
	return []metadata{{"labels", s.payload.GetLabels()}, {"template.labels", s.template.GetLabels()}}
}

func (s *subject) metadata() []metadata {
	return append(s.labels(), metadata{"annotations", s.payload.GetAnnotations()}, metadata{"template.annotations", s.template.GetAnnotations()})
}

func reservedNamespace(s *subject) {
	for _, m := range s.metadata() {
		for key := range m.entries {
			if meaning.Reserved(key) {
				s.reportf(m.at(key), `%s is in a namespace that Cloud Run reserves; set the service's own field instead, as "runcue import" does for Knative YAML`, show(key))
			}
		}
	}
}

func isLabelLetter(r rune) bool { return unicode.In(r, unicode.Ll, unicode.Lo) }

func isLabelText(text string) bool {
	return utf8.RuneCountInString(text) <= maxLabel && !strings.ContainsFunc(text, func(r rune) bool {
		return r != '_' && r != '-' && !unicode.IsNumber(r) && !isLabelLetter(r)
	})
}

func label(s *subject) {
	for _, m := range s.labels() {
		if len(m.entries) > 64 {
			s.reportf(fieldpath.Of(m.field), "there are %d labels, and may be at most 64", len(m.entries))
		}
		for key, value := range m.entries {
			switch {
			case meaning.Reserved(key) || strings.HasPrefix(key, meaning.ClientNamespace): // other rules report these
			case !isLabelText(key) || strings.IndexFunc(key, isLabelLetter) != 0:
				s.reportf(m.at(key), "the label key %s needs 1 to 63 lower-case letters, digits, _ and -, with a letter first", show(key))
			case !isLabelText(value):
				s.reportf(m.at(key), "the value of the label %q needs up to 63 lower-case letters, digits, _ and -", key)
			}
		}
	}
}

func launchStage(s *subject) {
	allowed := []api.LaunchStage{api.LaunchStage_LAUNCH_STAGE_UNSPECIFIED, api.LaunchStage_ALPHA, api.LaunchStage_BETA, api.LaunchStage_GA}
	if stage := s.payload.GetLaunchStage(); !slices.Contains(allowed, stage) {
		s.reportf(at("launchStage"), "launchStage must be ALPHA, BETA or GA, not %s", stage)
	}
}

func launchStagePreview(s *subject) {
	if s.payload.GetLaunchStage() == api.LaunchStage_GA && s.template.GetServiceMesh().GetMesh() != "" {
		s.reportf(at("template.serviceMesh"), `serviceMesh is in preview, which launchStage "GA" forbids; use "BETA"`)
	}
}

func timeout(s *subject) {
	if d := s.template.GetTimeout().AsDuration(); d < 0 || d > time.Hour {
		s.reportf(at("template.timeout"), "timeout must be 0s to 3600s (one hour), not %.10gs", d.Seconds())
	}
}

func concurrency(s *subject) {
	if n := s.template.GetMaxInstanceRequestConcurrency(); n < 0 || n > 1000 {
		s.reportf(at("template.maxInstanceRequestConcurrency"), "maxInstanceRequestConcurrency must be 0 to 1000, not %d", n)
	}
}

func scalingRange(s *subject) {
	count := func(parent, field string, n int32) {
		if n < 0 {
			s.reportf(at("%s.%s", parent, field), "%s must be 0 or more, not %d", field, n)
		}
	}
	bounds := func(parent string, least, most int32) {
		count(parent, "minInstanceCount", least)
		count(parent, "maxInstanceCount", most)
		if most > 0 && least > most {
			s.reportf(s.blame(at("%s.minInstanceCount", parent), at("%s.maxInstanceCount", parent)),
				"minInstanceCount must be at most maxInstanceCount (%d), not %d", most, least)
		}
	}
	service, revision := s.payload.GetScaling(), s.template.GetScaling()
	count("scaling", "manualInstanceCount", service.GetManualInstanceCount())
	bounds("scaling", service.GetMinInstanceCount(), service.GetMaxInstanceCount())
	bounds("template.scaling", revision.GetMinInstanceCount(), revision.GetMaxInstanceCount())
}

func scalingManual(s *subject) {
	if scaling := s.payload.GetScaling(); scaling != nil && scaling.ManualInstanceCount != nil && scaling.ScalingMode != runpb.ServiceScaling_MANUAL {
		s.reportf(at("scaling.manualInstanceCount"), `manualInstanceCount needs scalingMode: "MANUAL"`)
	}
}

func scalingManualBounds(s *subject) {
	scaling := s.payload.GetScaling()
	if scaling.GetScalingMode() != runpb.ServiceScaling_MANUAL {
		return
	}
	const unused = "manual scaling takes no scaling.%s, and Cloud Run may refuse it; remove it, and set manualInstanceCount"
	if scaling.GetMinInstanceCount() != 0 {
		s.reportf(s.blame(at("scaling.minInstanceCount"), at("scaling.scalingMode")), unused, "minInstanceCount")
	}
	if scaling.GetMaxInstanceCount() != 0 {
		s.reportf(s.blame(at("scaling.maxInstanceCount"), at("scaling.scalingMode")), unused, "maxInstanceCount")
	}
}

func scalingUtilization(s *subject) {
	scaling := s.template.GetScaling()
	if scaling == nil {
		return
	}
	off := 0
	check := func(field string, target *float32, most float32) {
		switch {
		case target == nil:
		case *target == 0:
			off++
		case *target < 0.1 || *target > most:
			s.reportf(at("template.scaling.%s", field), "%s must be 0.1 to %g, or 0 for off, not %g", field, most, *target)
		}
	}
	check("cpuUtilization", scaling.CpuUtilization, 0.9)
	check("concurrencyUtilization", scaling.ConcurrencyUtilization, 0.95)
	if off == 2 {
		s.reportf(at("template.scaling.cpuUtilization"), "cpuUtilization and concurrencyUtilization cannot both be 0")
	}
}

func vpcAccess(s *subject) {
	vpc := s.template.GetVpcAccess()
	interfaces := vpc.GetNetworkInterfaces()
	switch {
	case vpc.GetConnector() != "" && len(interfaces) > 0:
		s.reportf(s.blame(at("template.vpcAccess.connector"), at("template.vpcAccess.networkInterfaces")),
			"vpcAccess takes a connector or networkInterfaces, not both")
	case len(interfaces) > 1:
		s.reportf(at("template.vpcAccess.networkInterfaces.1"), "vpcAccess takes one network interface, not %d", len(interfaces))
	case vpc.GetEgress() != 0 && vpc.GetConnector() == "" && len(interfaces) == 0 && !s.Unmanaged.Overlaps(at("template.vpcAccess")):
		s.reportf(at("template.vpcAccess.egress"), "egress needs a connector or networkInterfaces beside it")
	}
	for i, n := range interfaces {
		if n.GetNetwork() == "" && n.GetSubnetwork() == "" {
			s.reportf(at("template.vpcAccess.networkInterfaces.%d", i), "a network interface needs a network or a subnetwork")
		}
	}
}

func encryptionKey(s *subject) {
	switch key := s.template.GetEncryptionKey(); {
	case key != "" && !keyForm.MatchString(key):
		s.reportf(at("template.encryptionKey"), "encryptionKey must be a key's name, projects/P/locations/L/keyRings/R/cryptoKeys/K")
	case key != "" || s.unmanaged("template.encryptionKey"):
	case s.template.GetEncryptionKeyRevocationAction() != 0:
		s.reportf(at("template.encryptionKeyRevocationAction"), "encryptionKeyRevocationAction needs an encryptionKey")
	case s.template.GetEncryptionKeyShutdownDuration() != nil:
		s.reportf(at("template.encryptionKeyShutdownDuration"), "encryptionKeyShutdownDuration needs an encryptionKey")
	}
}
