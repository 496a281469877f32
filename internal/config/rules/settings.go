package rules

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/genproto/googleapis/api"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
)

var keyForm = regexp.MustCompile(`^projects/[^/]+/locations/[^/]+/keyRings/[^/]+/cryptoKeys/[^/]+$`)

func descriptionLength(s *subject) {
	description := cmp.Or(kind.AsService(s.root).GetDescription(), kind.AsPool(s.root).GetDescription())
	if n := utf8.RuneCountInString(description); n > 512 {
		s.reportf(at("description"), "the description has %d characters, and may have at most 512", n)
	}
}

func reservedNamespace(s *subject) {
	for _, m := range kind.Maps(s.root) {
		for key := range m.Entries {
			if meaning.Reserved(key) {
				s.reportf(m.Path.Child(key), "%s is in a namespace that Cloud Run reserves; set the %s's own field instead, "+
					`as "runcue import" does for Knative YAML`, show(key), s.Kind.Noun)
			}
		}
	}
}

func isLabelLetter(r rune) bool { return unicode.In(r, unicode.Ll, unicode.Lo) }

func isLabelText(text string) bool {
	return utf8.RuneCountInString(text) <= 63 && !strings.ContainsFunc(text, func(r rune) bool {
		return r != '_' && r != '-' && !unicode.IsNumber(r) && !isLabelLetter(r)
	})
}

func label(s *subject) {
	for _, m := range kind.Labels(s.root) {
		// Cloud Run is known to reject invalid labels on the resource.
		// In a template they are only a warning, because gcloud itself writes such labels there.
		severity, most := levelWarning, 64
		if len(m.Path) == 1 {
			severity = levelError
			if s.fleet.Name != "" {
				most-- // for the fleet's label
			}
		}
		if len(m.Entries) > most {
			s.reportAs(severity, m.Path, "there are %d labels, and may be at most %d", len(m.Entries), most)
		}
		for _, key := range slices.Sorted(maps.Keys(m.Entries)) {
			switch where := m.Path.Child(key); {
			case meaning.Reserved(key) || strings.HasPrefix(key, meaning.ClientNamespace): // other rules report these
			case !isLabelText(key) || strings.IndexFunc(key, isLabelLetter) != 0:
				s.reportAs(severity, where, "the label key %s needs 1 to 63 lower-case letters, digits, _ and -, with a letter first", show(key))
			case !isLabelText(m.Entries[key]):
				s.reportAs(severity, where, "the value of the label %q needs up to 63 lower-case letters, digits, _ and -", key)
			}
		}
	}
}

func launchStage(s *subject) {
	allowed := []api.LaunchStage{api.LaunchStage_LAUNCH_STAGE_UNSPECIFIED, api.LaunchStage_ALPHA, api.LaunchStage_BETA, api.LaunchStage_GA}
	if stage := s.root.GetLaunchStage(); !slices.Contains(allowed, stage) {
		s.reportf(at("launchStage"), "launchStage must be ALPHA, BETA or GA, not %s", stage)
	}
}

func launchStagePreview(s *subject) {
	meshed, ok := s.workload.(interface{ GetServiceMesh() *runpb.ServiceMesh })
	if ok && s.root.GetLaunchStage() == api.LaunchStage_GA && meshed.GetServiceMesh().GetMesh() != "" {
		s.reportf(s.inWorkload("serviceMesh"), `serviceMesh is in preview, which launchStage "GA" forbids; use "BETA"`)
	}
}

func timeout(s *subject, svc *runpb.Service) {
	if d := svc.GetTemplate().GetTimeout().AsDuration(); d < 0 || d > time.Hour {
		s.reportf(s.inWorkload("timeout"), "timeout must be 0s to 3600s (one hour), not %.10gs", d.Seconds())
	}
}

func concurrency(s *subject, svc *runpb.Service) {
	if n := svc.GetTemplate().GetMaxInstanceRequestConcurrency(); n < 0 || n > 1000 {
		s.reportf(s.inWorkload("maxInstanceRequestConcurrency"), "maxInstanceRequestConcurrency must be 0 to 1000, not %d", n)
	}
}

func scalingRange(s *subject, svc *runpb.Service) {
	count := func(parent fieldpath.Path, field string, n int32) {
		if n < 0 {
			s.reportf(parent.Child(field), "%s must be 0 or more, not %d", field, n)
		}
	}
	bounds := func(parent fieldpath.Path, least, most int32) {
		count(parent, "minInstanceCount", least)
		count(parent, "maxInstanceCount", most)
		if most > 0 && least > most {
			s.reportf(s.blame(parent.Child("minInstanceCount"), parent.Child("maxInstanceCount")),
				"minInstanceCount must be at most maxInstanceCount (%d), not %d", most, least)
		}
	}
	service, revision := svc.GetScaling(), svc.GetTemplate().GetScaling()
	count(at("scaling"), "manualInstanceCount", service.GetManualInstanceCount())
	bounds(at("scaling"), service.GetMinInstanceCount(), service.GetMaxInstanceCount())
	bounds(s.inWorkload("scaling"), revision.GetMinInstanceCount(), revision.GetMaxInstanceCount())
}

func scalingManual(s *subject, svc *runpb.Service) {
	scaling := svc.GetScaling()
	if scaling != nil && scaling.ManualInstanceCount != nil && scaling.ScalingMode != runpb.ServiceScaling_MANUAL {
		s.reportf(at("scaling.manualInstanceCount"), `manualInstanceCount needs scalingMode: "MANUAL"`)
	}
}

func scalingManualBounds(s *subject, svc *runpb.Service) {
	scaling := svc.GetScaling()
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

func scalingUtilization(s *subject, svc *runpb.Service) {
	scaling := svc.GetTemplate().GetScaling()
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
			s.reportf(s.inWorkload("scaling.%s", field), "%s must be 0.1 to %g, or 0 for off, not %g", field, most, *target)
		}
	}
	check("cpuUtilization", scaling.CpuUtilization, 0.9)
	check("concurrencyUtilization", scaling.ConcurrencyUtilization, 0.95)
	if off == 2 {
		s.reportf(s.inWorkload("scaling.cpuUtilization"), "cpuUtilization and concurrencyUtilization cannot both be 0")
	}
}

func vpcAccess(s *subject) {
	vpc := s.workload.GetVpcAccess()
	interfaces := vpc.GetNetworkInterfaces()
	switch {
	case vpc.GetConnector() != "" && len(interfaces) > 0:
		s.reportf(s.blame(s.inWorkload("vpcAccess.connector"), s.inWorkload("vpcAccess.networkInterfaces")),
			"vpcAccess takes a connector or networkInterfaces, not both")
	case len(interfaces) > 1:
		s.reportf(s.inWorkload("vpcAccess.networkInterfaces.1"), "vpcAccess takes one network interface, not %d", len(interfaces))
	case vpc.GetEgress() != 0 && vpc.GetConnector() == "" && len(interfaces) == 0 && !s.Unmanaged.Overlaps(s.inWorkload("vpcAccess")):
		s.reportf(s.inWorkload("vpcAccess.egress"), "egress needs a connector or networkInterfaces beside it")
	}
	for i, n := range interfaces {
		if n.GetNetwork() == "" && n.GetSubnetwork() == "" {
			s.reportf(s.inWorkload("vpcAccess.networkInterfaces.%d", i), "a network interface needs a network or a subnetwork")
		}
	}
}

func encryptionKey(s *subject) {
	revocation, revocable := s.workload.(interface {
		GetEncryptionKeyRevocationAction() runpb.EncryptionKeyRevocationAction
		GetEncryptionKeyShutdownDuration() *durationpb.Duration
	})
	switch key := s.workload.GetEncryptionKey(); {
	case key != "" && !keyForm.MatchString(key):
		s.reportf(s.inWorkload("encryptionKey"), "encryptionKey must be a key's name, projects/P/locations/L/keyRings/R/cryptoKeys/K")
	case key != "" || !revocable || s.Unmanaged.Covers(s.inWorkload("encryptionKey")):
	case revocation.GetEncryptionKeyRevocationAction() != 0:
		s.reportf(s.inWorkload("encryptionKeyRevocationAction"), "encryptionKeyRevocationAction needs an encryptionKey")
	case revocation.GetEncryptionKeyShutdownDuration() != nil:
		s.reportf(s.inWorkload("encryptionKeyShutdownDuration"), "encryptionKeyShutdownDuration needs an encryptionKey")
	}
}
