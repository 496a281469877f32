package prune

import (
	"fmt"
	"slices"
	"strings"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/diag"
)

// doubtAbout returns a reason to suspect that the configuration describes only a part of the live fleet, or another stage of it.
// It returns "" if there is none. A reason found for a single orphan applies to all the undeclared resources.
func doubtAbout(in Input, orphans []addr.ID, declared map[string]*fleet.Resource) string {
	names := declaredNamesOf(in.Fleet)
	for _, id := range orphans {
		live := in.Live.Get(id)
		if declared[live.GetUid()] != nil {
			continue
		}
		if len(in.OmittedFiles) > 0 {
			return fmt.Sprintf("%s may be declared in a file that was not named (%s)", id.Name, diag.Abridge(in.OmittedFiles, 3))
		}
		const example = "as in a preview that shares another stage's fleet"
		if twin := names.withKeyOf(id, record.Of(live).Key); twin != nil {
			return fmt.Sprintf("the key %s is still declared, with the name %s instead of %s, %s", twin.Key, twin.Name, id.Name, example)
		}
		if twin := names.withAffix(id); twin != "" {
			return fmt.Sprintf("%s is declared in place of %s, %s", twin, id.Name, example)
		}
	}
	return ""
}

// declaredNames indexes the configured resources, to find the one that takes the place of an orphan.
type declaredNames struct {
	fleet *fleet.Fleet
	// extended maps a base name to the declared name that adds a prefix or a suffix to it, such as api to api-pr-7.
	// An affix counts only if all the declared names of the kind have it.
	extended map[*kind.Kind]map[string]string
}

func declaredNamesOf(f *fleet.Fleet) declaredNames {
	byKind := map[*kind.Kind][]string{}
	for _, r := range f.Resources {
		byKind[r.Kind] = append(byKind[r.Kind], r.Name)
	}
	d := declaredNames{f, map[*kind.Kind]map[string]string{}}
	for k, names := range byKind {
		d.extended[k] = map[string]string{}
		for i, char := range names[0] {
			if char == '-' {
				addTrimmed(d.extended[k], names, names[0][i:], strings.CutSuffix)
				addTrimmed(d.extended[k], names, names[0][:i+1], strings.CutPrefix)
			}
		}
	}
	return d
}

// addTrimmed maps each name without the affix to the name itself, provided that all the names have that affix.
func addTrimmed(extended map[string]string, names []string, affix string, cut func(s, affix string) (string, bool)) {
	lacksAffix := func(name string) bool {
		_, found := cut(name, affix)
		return !found
	}
	if slices.ContainsFunc(names, lacksAffix) {
		return
	}
	for _, name := range names {
		trimmed, _ := cut(name, affix)
		extended[trimmed] = name
	}
}

// withAffix returns the declared name that is the orphan's name plus the shared prefix or suffix, such as api-pr-7 for api, or "".
func (d declaredNames) withAffix(orphan addr.ID) string { return d.extended[orphan.Kind][orphan.Name] }

// withKeyOf returns the configured resource that has the orphan's key but another name, or nil. The recorded key may be
// missing or out of date, so a key also matches if it is part of the orphan's name. For example, the key api matches api-prod.
func (d declaredNames) withKeyOf(orphan addr.ID, recordedKey string) *fleet.Resource {
	if r := d.fleet.Resource(recordedKey); r != nil && r.Name != orphan.Name {
		return r
	}
	words := strings.Split(orphan.Name, "-")
	for start := range words {
		for end := start + 1; end <= len(words); end++ {
			r := d.fleet.Resource(strings.Join(words[start:end], "-"))
			if r != nil && r.Kind == orphan.Kind && r.Name != orphan.Name && r.Name != r.Key {
				return r
			}
		}
	}
	return nil
}
