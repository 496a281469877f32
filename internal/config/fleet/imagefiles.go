package fleet

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/runcue/runcue/internal/api/image"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/diag"
	"github.com/runcue/runcue/internal/secret"
)

// The rules of the diagnostics about --images.
const (
	RuleImageFile      = "image-file"      // a file cannot be used
	RuleImageUnmatched = "image-unmatched" // an entry matches no container
)

// An ImageFile is the content of a file that --images names.
type ImageFile struct {
	Name    string
	Entries []ImageEntry
}

// An ImageEntry is one image of an ImageFile.
type ImageEntry struct {
	ImageChoice
	// Alias is another image name that the entry matches. Skaffold reports the name that an image had before it added the registry.
	Alias string
	Pos   diag.Pos
}

// ApplyImageFiles sets the images that the files list, by the rules of ChooseImages. An entry that matches nothing is only a warning.
// Call it after ChooseImages: a container keeps the image that --image gave it.
func (f *Fleet) ApplyImageFiles(files []ImageFile, selected, needed []string) diag.List {
	m := newEntryMatcher(f, selected, needed)
	for _, file := range files {
		m.matchFile(file)
	}
	chosen := map[slot]ImageEntry{}
	for _, repository := range slices.Sorted(maps.Keys(m.byRepository)) {
		for _, s := range m.slotsOf[repository] {
			chosen[s] = m.byRepository[repository]
		}
	}
	maps.Copy(chosen, m.bySlot)
	for s, entry := range chosen {
		if _, hasFlag := s.resource.Replaced[s.segment]; !hasFlag {
			s.replace(entry.Image)
		}
	}
	return m.diags
}

// An entryMatcher finds the containers of each entry. It uses indexes, since a file may have an entry for every container.
type entryMatcher struct {
	fleet *Fleet
	// nameable holds the keys that an entry may name: the selected resources, and the jobs with runOn that they depend on.
	nameable map[string]bool
	// slotsOf holds the containers of the selected resources and of all jobs with runOn, by their configured image's repository.
	slotsOf map[string][]slot
	// isSelected holds the repositories that a selected resource uses.
	isSelected map[string]bool

	byRepository map[string]ImageEntry
	bySlot       map[slot]ImageEntry
	diags        diag.List
	errors       int
}

func newEntryMatcher(f *Fleet, selected, needed []string) *entryMatcher {
	m := &entryMatcher{
		fleet: f, nameable: map[string]bool{}, slotsOf: map[string][]slot{}, isSelected: map[string]bool{},
		byRepository: map[string]ImageEntry{}, bySlot: map[slot]ImageEntry{},
	}
	for _, key := range needed {
		r := f.Resource(key)
		_, isSelected := slices.BinarySearch(selected, key)
		m.nameable[key] = isSelected || r.RunOn != ""
	}
	for _, r := range f.Resources {
		_, isSelected := slices.BinarySearch(selected, r.Key)
		for _, s := range r.slots() {
			if configured := s.configuredImage(); configured != "" && (isSelected || r.RunOn != "") {
				repository := image.Parse(configured).Repository()
				m.slotsOf[repository] = append(m.slotsOf[repository], s)
				m.isSelected[repository] = m.isSelected[repository] || isSelected
			}
		}
	}
	return m
}

// configuredImage returns the image that the container had before any flag replaced it.
func (s slot) configuredImage() string {
	if configured, replaced := s.resource.Replaced[s.segment]; replaced {
		return configured
	}
	return s.image()
}

func (m *entryMatcher) matchFile(file ImageFile) {
	unmatched := 0
	for _, entry := range file.Entries {
		match := m.matchByKey
		if entry.Where == "" {
			match = m.matchByName
		}
		if match(entry) {
			continue
		}
		if unmatched++; m.diags.WithinLimit(unmatched, RuleImageUnmatched, "") {
			m.warnOfUnmatched(entry)
		}
	}
	if unmatched == len(file.Entries) {
		m.diags.Errorf(RuleImageFile, diag.Pos{File: file.Name}, "",
			"none of its images matches a selected container; check the file, the tags and --only")
	}
}

func (m *entryMatcher) matchByName(entry ImageEntry) (matched bool) {
	for _, name := range []string{entry.Image, entry.Alias} {
		if repository := image.Parse(name).Repository(); name != "" && m.isSelected[repository] {
			m.byRepository[repository] = m.reconcile(m.byRepository[repository], entry, image.Parse(name).Name)
			matched = true
		}
	}
	return matched
}

func (m *entryMatcher) matchByKey(entry ImageEntry) bool {
	key, segment := m.split(entry.Where)
	if !m.nameable[key] {
		return false
	}
	r := m.fleet.Resource(key)
	workload := kind.WorkloadOf(r.Written)
	for _, s := range r.slots() {
		if s.segment == segment || segment == "" && kind.Container(workload, s.segment) == kind.Main(workload) {
			m.bySlot[s] = m.reconcile(m.bySlot[s], entry, s.String())
			return true
		}
	}
	if segment == "" {
		m.errorf(entry.Pos, "%s has no single main container; use %s", key, r.slotNames())
	}
	return segment == ""
}

// split returns the key and the container of KEY or KEY/CONTAINER. A key may itself contain a slash.
func (m *entryMatcher) split(where string) (key, segment string) {
	if slash := strings.LastIndexByte(where, '/'); slash >= 0 && m.fleet.Resource(where) == nil {
		return where[:slash], where[slash+1:]
	}
	return where, ""
}

func (r *Resource) slotNames() string {
	var names []string
	for _, s := range r.slots() {
		names = append(names, s.String())
	}
	return strings.Join(names, " or ")
}

// reconcile returns the first of two entries for the same target, and reports an error if they differ. The earlier one may be zero.
func (m *entryMatcher) reconcile(earlier, later ImageEntry, target string) ImageEntry {
	isSame := earlier.Image == later.Image || image.Parse(earlier.Image).SameDigest(image.Parse(later.Image))
	if earlier.Image != "" && !isSame {
		m.errorf(later.Pos, "%s is given %s here, and %s at %s; keep one", target, later.Image, earlier.Image, earlier.Pos)
	}
	return cmp.Or(earlier, later)
}

func (m *entryMatcher) errorf(pos diag.Pos, format string, args ...any) {
	if m.errors++; m.diags.WithinLimit(m.errors, RuleImageFile, "") {
		m.diags.Errorf(RuleImageFile, pos, "", format, args...)
	}
}

func (m *entryMatcher) warnOfUnmatched(entry ImageEntry) {
	warnf := func(format string, args ...any) { m.diags.Warnf(RuleImageUnmatched, entry.Pos, "", format, args...) }
	switch key, segment := m.split(entry.Where); {
	case secret.Within(entry.Where + " " + image.Parse(entry.Image).Name): // the wrong file may have been passed
		warnf("it matches no selected container, so this entry is ignored")
	case entry.Where == "":
		warnf("no selected container is configured with the image name %.200q, so this entry is ignored", image.Parse(entry.Image).Name)
	case m.fleet.Resource(key) == nil:
		warnf("no resource has the key %.80q, so this entry is ignored%s", key, diag.DidYouMean(key, m.fleet.Keys()))
	case !m.nameable[key]:
		warnf("%s is not selected, so this entry is ignored", key)
	default:
		warnf("%s has no container %.80q, so this entry is ignored; use %s", key, segment, m.fleet.Resource(key).slotNames())
	}
}
