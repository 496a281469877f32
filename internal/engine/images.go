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
)

// lookupsAtOnce is how many images are resolved at a time.
const lookupsAtOnce = 100

// A pinning is one container whose image is to get its digest.
type pinning struct {
	resource       *fleet.Resource
	segment, image string
}

// pinImages gives each image under pinImages its digest, in the selected resources and in the jobs
// with runOn that they depend on. It asks once for each distinct image, so that all get the same bytes.
func (r *reading) pinImages(ctx context.Context, c compiled) diag.List {
	var pinnings []pinning
	for _, key := range c.graph.Closure(c.selected) {
		res := c.fleet.Resource(key)
		if _, selected := slices.BinarySearch(c.selected, key); !selected && res.RunOn == "" {
			continue
		}
		images := merge.ImagesToResolve(res, r.get(res))
		for _, segment := range slices.Sorted(maps.Keys(images)) {
			pinnings = append(pinnings, pinning{res, segment, images[segment]})
		}
	}
	answers := r.resolve(ctx, pinnings)
	if err := context.Cause(ctx); err != nil {
		return withError(nil, err)
	}
	var diags diag.List
	reported := map[string]bool{}
	for _, p := range pinnings {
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

// resolve looks each distinct image up. A digest that is deployed already needs no second look at its platforms.
func (r *reading) resolve(ctx context.Context, pinnings []pinning) map[string]*resolution {
	answers, deployed := map[string]*resolution{}, map[string]bool{}
	for _, p := range pinnings {
		answers[p.image] = &resolution{}
		if live := r.get(p.resource); readiness.Of(live) == readiness.Ready {
			for _, c := range kind.WorkloadOf(live).GetContainers() {
				deployed[image.Parse(c.GetImage()).Digest] = true
			}
		}
	}
	var g errgroup.Group
	g.SetLimit(lookupsAtOnce)
	for name, answer := range answers {
		g.Go(func() error {
			answer.digest, answer.err = r.registry.Resolve(ctx, name, func(digest string) bool { return deployed[digest] })
			return nil
		})
	}
	_ = g.Wait() // each answer has its own error
	return answers
}

// lookUpDigests adds the images' digests to live. An image that cannot be looked up is then compared by its name and tag.
func (r *reading) lookUpDigests(ctx context.Context, live snapshot.Snapshot, images []string) {
	digests, _ := readAll(ctx, images, func(ctx context.Context, image string) ([]string, error) {
		found, _ := r.registry.Digests(ctx, image)
		return found, nil
	})
	maps.Copy(live.Digests, digests)
}
