package engine

import (
	"context"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/runcue/runcue/internal/api/image"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/deploy/merge"
	"github.com/runcue/runcue/internal/deploy/snapshot"
	"github.com/runcue/runcue/internal/diag"
	"github.com/runcue/runcue/internal/parallel"
)

// maxConcurrentLookups is the number of images that are resolved at the same time.
const maxConcurrentLookups = 100

// An imageLookup is a container whose image must be resolved to a digest.
type imageLookup struct {
	resource       *fleet.Resource
	segment, image string
}

// resolveImages appends a digest to each image that the pinImages setting covers.
// It handles the selected resources and the runOn jobs that they depend on.
// Each distinct image is looked up once, so every resource that uses it gets the same digest.
func (r *liveReader) resolveImages(ctx context.Context, c compiled) diag.List {
	var lookups []imageLookup
	for _, key := range c.graph.Closure(c.selected) {
		res := c.fleet.Resource(key)
		if _, selected := slices.BinarySearch(c.selected, key); !selected && res.RunOn == "" {
			continue
		}
		images := merge.ImagesToResolve(res, r.get(res))
		for _, segment := range slices.Sorted(maps.Keys(images)) {
			lookups = append(lookups, imageLookup{res, segment, images[segment]})
		}
	}
	answers := r.resolve(ctx, lookups)
	if err := context.Cause(ctx); err != nil {
		return withError(nil, err)
	}
	var diags diag.List
	reported := map[string]bool{}
	for _, p := range lookups {
		switch answer := answers[p.image]; {
		case answer.err == nil:
			p.resource.SetImage(p.segment, p.image+"@"+answer.digest)
			p.resource.Pinned = append(p.resource.Pinned, p.segment)
		case !reported[p.image]:
			reported[p.image] = true
			at := p.resource.Source.Locate(p.resource.Kind.ContainerPath(p.segment, "image"))
			diags.Errorf("image-lookup", at, p.resource.Key, "%v", answer.err)
		}
	}
	return diags
}

type resolution struct {
	digest string
	err    error
}

// resolve looks up each distinct image. It skips the platform check for digests that are already deployed.
func (r *liveReader) resolve(ctx context.Context, lookups []imageLookup) map[string]*resolution {
	answers, deployed := map[string]*resolution{}, map[string]bool{}
	for _, p := range lookups {
		answers[p.image] = &resolution{}
		if live := r.get(p.resource); readiness.Of(live) == readiness.Ready {
			for _, c := range kind.WorkloadOf(live).GetContainers() {
				deployed[image.Parse(c.GetImage()).Digest] = true
			}
		}
	}
	var g errgroup.Group
	g.SetLimit(maxConcurrentLookups)
	for name, answer := range answers {
		g.Go(func() error {
			answer.digest, answer.err = r.registry.Resolve(ctx, name, func(digest string) bool { return deployed[digest] })
			return nil
		})
	}
	_ = g.Wait() // errors are stored in answers
	return answers
}

// lookUpDigests adds the images' digests to live. If a lookup fails, the planner compares that image by name and tag.
func (r *liveReader) lookUpDigests(ctx context.Context, live snapshot.Snapshot, images []string) {
	digests, _ := parallel.ReadAll(ctx, images, func(ctx context.Context, image string) ([]string, error) {
		found, _ := r.registry.Digests(ctx, image)
		return found, nil
	})
	maps.Copy(live.Digests, digests)
}
