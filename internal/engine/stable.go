package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/deploy/snapshot"
	"github.com/runcue/runcue/internal/deploy/stable"
	"github.com/runcue/runcue/internal/diag"
)

// Images returns the stable image of each container of the selected resources. Like Status, it runs no rules.
func Images(ctx context.Context, request Request) ([]fleet.ImageChoice, diag.List) {
	c := compileFleet(request.Config, request.Selection, needAddresses)
	if c.diags.HasErrors() {
		return nil, c.diags
	}
	conn, err := request.Target.connect(ctx, c.fleet)
	if err != nil {
		return nil, withError(c.diags, err)
	}
	defer conn.close()
	r, keys := newLiveReader(conn), c.selected
	if slices.ContainsFunc(keys, func(key string) bool { return c.fleet.Resource(key).RunOn != "" }) {
		keys = c.fleet.Keys() // any resource may have rejected a migration's image
	}
	if err := r.inventory.Read(ctx, idsOf(c.fleet, keys)); err != nil {
		return nil, withError(c.diags, err)
	}
	var images []fleet.ImageChoice
	var diags diag.List
	err = r.withRevisions(ctx, func(read *snapshot.Reader) { images, diags = stable.List(c.fleet, c.selected, read) })
	if err == nil && len(images) == 0 && !diags.HasErrors() {
		err = errors.New("no selected resource has a stable image; check the project and the tags")
	}
	return images, withError(slices.Concat(c.diags, diags), err)
}

// withRevisions calls compute, reads the revisions that it found missing, and repeats until none are missing.
func (r *liveReader) withRevisions(ctx context.Context, compute func(*snapshot.Reader)) error {
	live := snapshot.Of(r.inventory.Resources)
	for {
		read := &snapshot.Reader{Snapshot: live}
		if compute(read); len(read.Missing.Revisions) == 0 {
			return nil
		}
		if err := r.readRevisions(ctx, live, read.Missing.Revisions); err != nil {
			return err
		}
	}
}

// inheritedImages holds the images that new resources take from the fleet's live resources.
type inheritedImages []stable.Inherited

// inheritImages sets the unmanaged images of the selected resources that do not exist yet. If there are none, it reads nothing.
func (r *liveReader) inheritImages(ctx context.Context, c compiled) (inheritedImages, diag.List) {
	var created []*fleet.Resource
	for _, key := range c.selected {
		if res := c.fleet.Resource(key); !kind.Exists(r.get(res)) && len(stable.InheritingContainers(res)) > 0 {
			created = append(created, res)
		}
	}
	if len(created) == 0 {
		return nil, nil
	}
	if c.fleet.Name != "" {
		r.listBestEffort(ctx, c.fleet, nil)
	}
	var inherited inheritedImages
	var diags diag.List
	r.inventory.CompletePartial(ctx)
	err := r.inventory.Read(ctx, idsOf(c.fleet, c.fleet.Keys()))
	if err == nil {
		err = r.withRevisions(ctx, func(read *snapshot.Reader) { inherited, diags = stable.Inherit(c.fleet, created, read) })
	}
	if err != nil {
		return nil, withError(nil, fmt.Errorf("cannot find the image that %s starts on, unless --image gives it: %w", created[0].Key, err))
	}
	for _, i := range inherited {
		c.fleet.Resource(i.Key).SetImage(i.Container, i.Image)
	}
	for _, l := range r.inventory.Unreachable {
		diags.Warnf("partial-listing", diag.Pos{}, "",
			"%s could not be listed, so new resources cannot take their images from there", l.Describe())
	}
	return inherited, diags
}

// explainIn adds a note to each step that says where its images came from.
func (images inheritedImages) explainIn(p *plan.Plan) {
	notes := map[string][]string{}
	for _, i := range images {
		notes[i.Key] = append(notes[i.Key], i.Note())
	}
	for _, step := range p.Steps {
		if step.Action == plan.Create {
			step.Notes = append(step.Notes, notes[step.Key]...)
		}
	}
}
