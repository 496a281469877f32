package rollout

import (
	"maps"
	"slices"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
)

// A Template is what a revision or a job runs, in the form in which rejections are compared.
type Template struct {
	Images []Image
	// Settings holds all other values, by a key that does not depend on the main container's name.
	Settings map[string]meaning.Setting
	// Digest covers the whole template, with the images exactly as they are written.
	Digest string
}

// TemplateOf returns the template of a spec.
func TemplateOf(spec kind.Root, scope meaning.Scope) Template {
	return Template{ImagesOf(kind.WorkloadOf(spec)), meaning.Settings(spec, scope), meaning.TemplateDigest(spec, scope)}
}

// SettingsDigest identifies everything but the images.
func (t Template) SettingsDigest() string {
	var lines []string
	for _, key := range slices.Sorted(maps.Keys(t.Settings)) {
		lines = append(lines, key, t.Settings[key].Value)
	}
	return meaning.Digest(lines)
}

// ImagesDigest identifies the images exactly as they are written, whatever the containers' names and order.
func ImagesDigest(images []Image) string {
	var references []string
	for _, i := range images {
		references = append(references, i.Reference)
	}
	slices.Sort(references)
	return meaning.Digest(references)
}

// Without returns the template without the settings under the paths. The images stay.
func (t Template) Without(paths fieldpath.Set) Template {
	t.Settings = maps.Clone(t.Settings)
	maps.DeleteFunc(t.Settings, func(_ string, s meaning.Setting) bool { return paths.Covers(s.Path) })
	return t
}

// A Revision is one of a resource's revisions, as Cloud Run shows it. Its images have only digests.
type Revision struct {
	Name  string
	Ready bool
	// ByOtherTool is set if the revision is known not to be runcue's.
	ByOtherTool bool
	Template    Template
}

// Revisions lists revisions, newest first.
type Revisions []Revision

func (r Revisions) index(name string) int {
	return slices.IndexFunc(r, func(revision Revision) bool { return revision.Name == name })
}

// Identify returns the state with the missing revision names filled in. Observe cannot name a revision if another tool
// deployed before runcue read the resource again. revisions must hold all of the resource's revisions.
func (s State) Identify(revisions Revisions) State {
	s = s.clone()
	for i, e := range s.History {
		made := revisions.index(e.Follows) - 1
		if e.Created {
			made = slices.IndexFunc(revisions, func(r Revision) bool { return Follows(r.Name, "") })
		}
		if e.isDeployment() && e.Revision == "" && made >= 0 && !revisions[made].ByOtherTool {
			s.History[i].Revision = revisions[made].Name
		}
	}
	return s
}

// ImagesAsSent returns a revision's images as they were sent, or nil if that is not known.
func (s State) ImagesAsSent(revision string, live Live) []Image {
	if images := s.EntryOf(revision).Images; len(images) > 0 {
		return images
	}
	if revision == live.Newest && live.isAtRest() {
		return live.Images
	}
	return nil
}

// imagesOf returns a revision's images as they were sent, if that is known, together with the digests that the revision shows.
func (s State) imagesOf(r Revision, live Live) []Image {
	sent := s.ImagesAsSent(r.Name, live)
	if len(sent) != len(r.Template.Images) {
		return WithDigests(r.Template.Images, r.Template.Images)
	}
	return WithDigests(sent, r.Template.Images)
}
