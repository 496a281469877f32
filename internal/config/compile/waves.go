package compile

import (
	"cuelang.org/go/cue"

	"github.com/runcue/runcue/internal/config/fleet"
)

func (d *decoder) waves(v cue.Value) []fleet.Wave {
	var all []fleet.Wave
	for item := range d.items(v) {
		if _, ok := d.want(item, cue.StructKind, `a struct such as {regions: ["europe-west1"]}`); !ok && item.Kind() != cue.BottomKind {
			all = append(all, fleet.Wave{})
			continue
		}
		var w fleet.Wave
		d.ownStruct(item, []fieldReader{
			{"regions", func(v cue.Value) { w.Regions = d.texts(v) }},
			d.durationField("wait", &w.Wait),
		})
		d.require(item, "regions", `["europe-west1"]`)
		all = append(all, w)
	}
	return all
}
