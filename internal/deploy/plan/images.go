package plan

import (
	"github.com/runcue/runcue/internal/api/image"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/diag"
)

// warnOfImagesLeftBehind warns if a migration is about to run an image that its dependants do not get.
// That happens when a release fails at its migration, and the next apply is not given the release's unmanaged images.
func (p *planner) warnOfImagesLeftBehind() {
	for _, job := range p.result.Steps {
		if job.Run == nil || job.KeptImage == nil {
			continue
		}
		runs := image.Parse(job.KeptImage.Live)
		var behind []string
		for _, key := range p.Graph.Dependants(job.Key) {
			if step := p.steps[key]; step != nil && !step.WritesTemplate && hasOtherVersion(step.Spec.After, runs) {
				behind = append(behind, key)
			}
		}
		if len(behind) > 0 {
			job.Warnf("it runs %s, which is not deployed to %s; to finish a release, pass its --image or --images again",
				runs, diag.Abridge(behind, 3))
		}
	}
}

// hasOtherVersion reports whether the resource's main container runs another version of the image.
func hasOtherVersion(spec kind.Root, wanted image.Reference) bool {
	has := image.Parse(kind.LikelyMain(kind.WorkloadOf(spec)).GetImage())
	return has.SameName(wanted) && has != wanted && !has.SameDigest(wanted)
}
