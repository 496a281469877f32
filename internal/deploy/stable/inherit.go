package stable

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/image"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/rollout"
	"github.com/runcue/runcue/internal/deploy/snapshot"
	"github.com/runcue/runcue/internal/diag"
)

// maxSourcesShown is the number of resources or images that a message names.
const maxSourcesShown = 3

// Inherited is the image that a container of a new resource starts on, in place of the configured one.
type Inherited struct {
	Key, Container, Image string
	// From names the live resources that serve the image.
	From string
}

// Note returns the line that the plan shows.
func (i Inherited) Note() string {
	return fmt.Sprintf("the unmanaged image of %s comes from %s", i.Container, i.From)
}

// InheritingContainers returns the containers whose image is unmanaged and has not been set by a flag, with their configured images.
func InheritingContainers(r *fleet.Resource) []rollout.Image {
	workload := kind.WorkloadOf(r.Written)
	return slices.DeleteFunc(rollout.ImagesOf(workload), func(i rollout.Image) bool {
		return !r.InheritsImage(i.Container) || kind.Container(workload, i.Container).GetSourceCode() != nil
	})
}

// Inherit chooses the unmanaged images of resources that do not exist yet. It reports an error where the sources disagree.
// A container is not in the result if it keeps its configured image.
func Inherit(f *fleet.Fleet, created []*fleet.Resource, read *snapshot.Reader) ([]Inherited, diag.List) {
	index, mayBeRenamed := newIndex(f, read), hasOrphans(f, read.Snapshot)
	var inherited []Inherited
	var diags diag.List
	for _, r := range created {
		for _, c := range InheritingContainers(r) {
			switch choice := index.choose(r, c); {
			case choice.conflict != "":
				diags.Errorf("image-source", r.Source.Locate(r.Kind.ContainerPath(c.Container, "image")), r.Key,
					"it is new and its image is unmanaged, but the fleet serves %s; choose one with --image %s/%s=IMAGE",
					choice.conflict, r.Key, c.Container)
			case choice.image == "" && mayBeRenamed: // its key and its name may both have changed
				diags.Warnf("image-source", r.Source.Locate(r.Kind.ContainerPath(c.Container, "image")), r.Key,
					"it is new, and no live resource has its key, its name or its image name, so it starts on %s; "+
						"if it replaces one, pass --image %s/%s=IMAGE", c.Reference, r.Key, c.Container)
			case choice.image != "" && choice.image != c.Reference:
				inherited = append(inherited, Inherited{r.Key, c.Container, choice.image, choice.from})
			}
		}
	}
	return inherited, diags
}

// hasOrphans reports whether a live resource of the fleet has left the configuration.
func hasOrphans(f *fleet.Fleet, live snapshot.Snapshot) bool {
	declared := map[addr.ID]bool{}
	for _, r := range f.Resources {
		declared[r.ID] = true
	}
	return slices.ContainsFunc(membersOf(f, live), func(id addr.ID) bool { return !declared[id] })
}

// A source is one stable image of a live resource.
type source struct {
	id    addr.ID
	image rollout.Image
}

func (s source) String() string {
	return fmt.Sprintf("%s %s in %s", s.id.Kind.Noun, s.id.Name, s.id.Region)
}

type kindAndName struct {
	kind *kind.Kind
	name string
}

// A repositoryQuery asks for the images in a repository. Those of migrations count only for another migration.
type repositoryQuery struct {
	repository   string
	forMigration bool
}

// An index holds the fleet's live resources.
type index struct {
	byKey        map[string][]resource
	byName       map[kindAndName][]resource
	byRepository map[repositoryQuery][]source
	// chosen caches the choice for each query, since a whole region may be new and share one image.
	chosen map[repositoryQuery]choice
}

func newIndex(f *fleet.Fleet, read *snapshot.Reader) index {
	x := index{map[string][]resource{}, map[kindAndName][]resource{}, map[repositoryQuery][]source{}, map[repositoryQuery]choice{}}
	var all members
	for _, id := range membersOf(f, read.Snapshot) {
		all = append(all, readResource(id, read))
	}
	for _, r := range all {
		if r.isMigration() {
			r.images = all.migrationImages(r)
		}
		name := kindAndName{r.id.Kind, r.id.Name}
		x.byKey[r.record.Key] = append(x.byKey[r.record.Key], r)
		x.byName[name] = append(x.byName[name], r)
		for _, i := range r.images {
			for _, forMigration := range []bool{false, true} {
				if query := (repositoryQuery{image.Parse(i.Reference).Repository(), forMigration}); forMigration || !r.isMigration() {
					x.byRepository[query] = append(x.byRepository[query], source{r.id, i})
				}
			}
		}
	}
	return x
}

// membersOf returns the fleet's live resources, sorted. They are the declared ones that no other fleet owns, and those in
// the fleet's projects that have its label. Stages often share a fleet's name, so other projects do not count.
func membersOf(f *fleet.Fleet, live snapshot.Snapshot) []addr.ID {
	declared, projects := map[addr.ID]bool{}, map[string]bool{}
	for _, r := range f.Resources {
		declared[r.ID], projects[r.Project] = true, true
	}
	ids := slices.DeleteFunc(slices.Collect(maps.Keys(live.Resources)), func(id addr.ID) bool {
		owner := snapshot.FleetOf(live.Get(id))
		if declared[id] {
			return owner != "" && owner != f.Name
		}
		hasLabel := owner != "" && owner == f.Name
		return !hasLabel || !projects[id.Project] || record.Of(live.Get(id)).Origin == record.Copied
	})
	slices.SortFunc(ids, func(a, b addr.ID) int { return cmp.Compare(a.FullName(), b.FullName()) })
	return ids
}

// choose looks for the container in the resources with the same key or name. Failing that, it looks for its configured image's name.
func (x index) choose(r *fleet.Resource, container rollout.Image) choice {
	var sources []source
	for _, twin := range slices.Concat(x.byKey[r.Key], x.byName[kindAndName{r.Kind, r.Name}]) {
		for _, i := range named(twin.images, r) {
			if i.Container == container.Container {
				sources = append(sources, source{twin.id, i})
			}
		}
	}
	if len(sources) > 0 || container.Reference == "" {
		return chooseAmong(sources)
	}
	query := repositoryQuery{image.Parse(container.Reference).Repository(), r.RunOn != ""}
	if _, known := x.chosen[query]; !known {
		x.chosen[query] = chooseAmong(x.byRepository[query])
	}
	return x.chosen[query]
}

// A choice is an image and its sources, or a description of how the sources disagree. It is zero if there is no source.
type choice struct {
	image, from, conflict string
}

// chooseAmong accepts different spellings of one image, and prefers one with a digest.
func chooseAmong(sources []source) choice {
	if len(sources) == 0 {
		return choice{}
	}
	hasDigest := func(s source) bool { return image.Parse(s.image.Reference).Digest != "" }
	best := sources[max(slices.IndexFunc(sources, hasDigest), 0)].image
	id := best.ID()
	names, servedBy := map[string]bool{}, map[string]string{}
	agree := true
	for _, s := range sources {
		names[s.String()] = true
		servedBy[s.image.Reference] = cmp.Or(servedBy[s.image.Reference], s.String())
		agree = agree && id.Matches(s.image)
	}
	if agree {
		return choice{image: best.Reference, from: diag.Abridge(slices.Sorted(maps.Keys(names)), maxSourcesShown)}
	}
	var images []string
	for _, reference := range slices.Sorted(maps.Keys(servedBy)) {
		images = append(images, fmt.Sprintf("%s (%s)", reference, servedBy[reference]))
	}
	return choice{conflict: "different images: " + diag.Abridge(images, maxSourcesShown)}
}
