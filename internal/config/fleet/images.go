package fleet

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/runcue/runcue/internal/api/image"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/diag"
)

// An ImageChoice is one --image flag: REF, KEY=REF or KEY/CONTAINER=REF.
type ImageChoice struct {
	// Where is empty, a key, or KEY/CONTAINER.
	Where string
	Image string
}

// ErrImageIsFile is the error for an --image flag that names a file.
var ErrImageIsFile = errors.New("--image takes an image, not a file; pass the image itself, or use --images FILE")

// ParseImageChoice reads the flag's value.
func ParseImageChoice(text string) (ImageChoice, error) {
	at := strings.LastIndexByte(text, '=')
	c := ImageChoice{Where: text[:max(at, 0)], Image: text[at+1:]}
	if image.LooksLikeFile(c.Image) {
		return c, ErrImageIsFile
	}
	if at == 0 || strings.HasSuffix(c.Where, "/") || !image.IsValid(c.Image) {
		return c, errors.New("give IMAGE, KEY=IMAGE or KEY/CONTAINER=IMAGE, where IMAGE is [HOST/]PATH[:TAG][@sha256:DIGEST]")
	}
	return c, nil
}

// A slot is one container of one resource.
type slot struct {
	resource *Resource
	segment  string
}

func (s slot) String() string { return s.resource.Key + "/" + s.segment }

func (s slot) image() string {
	return kind.Container(kind.WorkloadOf(s.resource.Written), s.segment).GetImage()
}

// replace sets the container's image for this run.
func (s slot) replace(image string) {
	if s.resource.Replaced == nil {
		s.resource.Replaced = map[string]string{}
	}
	s.resource.Replaced[s.segment] = s.image()
	s.resource.SetImage(s.segment, image)
}

func (r *Resource) slots() []slot {
	var slots []slot
	for i, c := range kind.WorkloadOf(r.Written).GetContainers() {
		slots = append(slots, slot{r, kind.Segment(c, i)})
	}
	return slots
}

// ChooseImages applies the --image flags to the selected resources.
// A choice that names a container overrides a choice that matches by image name.
// A match by image name also applies to unselected jobs with runOn, so that the plan can tell whether they are due to run.
// A choice may name such a job only if it is in needed, which means that a selected resource depends on it.
func (f *Fleet) ChooseImages(choices []ImageChoice, selected, needed []string) error {
	byName, byPlace := map[slot]string{}, map[slot]string{}
	nameable := slices.DeleteFunc(slices.Clone(needed), func(key string) bool {
		_, isSelected := slices.BinarySearch(selected, key)
		return !isSelected && f.Resource(key).RunOn == ""
	})
	for _, c := range choices {
		chosen, find, keys := byPlace, f.slotAt, nameable
		if c.Where == "" {
			chosen, find, keys = byName, f.slotsRunning, selected
		}
		slots, err := find(c, keys)
		if err != nil {
			return err
		}
		for _, s := range slots {
			if other, taken := chosen[s]; taken && other != c.Image {
				return fmt.Errorf("--image gives %s both %s and %s; keep one", s, other, c.Image)
			}
			chosen[s] = c.Image
		}
	}
	maps.Copy(byName, byPlace)
	for s, chosen := range byName {
		s.replace(chosen)
	}
	return nil
}

// slotsRunning returns the containers whose configured image is in the same repository as the chosen image.
func (f *Fleet) slotsRunning(c ImageChoice, selected []string) ([]slot, error) {
	chosen := image.Parse(c.Image)
	var slots []slot
	names := map[string]bool{} // of the selected images
	for _, r := range f.Resources {
		_, isSelected := slices.BinarySearch(selected, r.Key)
		for _, s := range r.slots() {
			configured := image.Parse(s.image())
			if isSelected && configured.Name != "" {
				names[configured.Name] = true
			}
			if (isSelected || r.RunOn != "") && configured.SameName(chosen) {
				slots = append(slots, s)
			}
		}
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("--image %s matches no selected container, since none has a configured image; use KEY=IMAGE", c.Image)
	}
	if !slices.ContainsFunc(slots, func(s slot) bool { return slices.Contains(selected, s.resource.Key) }) {
		return nil, fmt.Errorf("--image %s matches no selected container; use KEY=IMAGE, or one of the names %s",
			c.Image, diag.Abridge(slices.Sorted(maps.Keys(names)), maxChoicesShown))
	}
	return slots, nil
}

const maxChoicesShown = 10

// slotAt returns the one container that the choice names.
func (f *Fleet) slotAt(c ImageChoice, selected []string) ([]slot, error) {
	key, segment := c.Where, ""
	if slash := strings.LastIndexByte(key, '/'); slash >= 0 && f.Resource(key) == nil {
		key, segment = key[:slash], key[slash+1:]
	}
	if !slices.Contains(selected, key) {
		return nil, fmt.Errorf("--image %s= names no selected resource%s", c.Where,
			cmp.Or(diag.DidYouMean(key, selected), "; the keys are "+diag.Abridge(selected, maxChoicesShown)))
	}
	r := f.Resource(key)
	workload := kind.WorkloadOf(r.Written)
	var choices []string
	for _, s := range r.slots() {
		if s.segment == segment || segment == "" && kind.Container(workload, s.segment) == kind.Main(workload) {
			return []slot{s}, nil
		}
		choices = append(choices, s.String())
	}
	return nil, fmt.Errorf("--image %s= does not name one container; use %s", c.Where, strings.Join(choices, " or "))
}

// ShareImages prevents --image KEY=IMAGE from deploying a new image without its migration.
// It looks for a migration job that the resource depends on, that has the same configured image name, and that was given no image.
// If --skip-run names the job, the job gets the same image for its later run. Otherwise ShareImages returns an error.
func (f *Fleet) ShareImages(dependants func(key string) []string, skipped []string) error {
	for _, job := range f.Resources {
		if job.RunOn != OnChange {
			continue
		}
		for _, s := range job.slots() {
			from, found := f.slotBypassing(s, dependants)
			switch {
			case !found:
			case slices.Contains(skipped, job.Key):
				s.replace(from.image())
			default:
				return fmt.Errorf("%s would get the image %s without the migration %s, which it depends on and which has the same image name; "+
					"add --image %[3]s=%[2]s, or --skip-run %[3]s to go without", from.resource.Key, from.image(), job.Key)
			}
		}
	}
	return nil
}

// slotBypassing returns a container that would bypass the migration. Such a container depends on the migration and has
// the same configured image name, but --image sets only its image and not the migration's.
func (f *Fleet) slotBypassing(migration slot, dependants func(key string) []string) (slot, bool) {
	w := kind.WorkloadOf(migration.resource.Written)
	_, given := migration.resource.Replaced[migration.segment]
	if main := kind.Main(w); given || main != nil && main != kind.Container(w, migration.segment) {
		return slot{}, false
	}
	name := image.Parse(migration.image())
	for _, key := range dependants(migration.resource.Key) {
		r := f.Resource(key)
		for _, segment := range slices.Sorted(maps.Keys(r.Replaced)) {
			if r != migration.resource && name.Name != "" && name.SameName(image.Parse(r.Replaced[segment])) {
				return slot{r, segment}, true
			}
		}
	}
	return slot{}, false
}
