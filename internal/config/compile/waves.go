package compile

import (
	"cuelang.org/go/cue"

	"github.com/runcue/runcue/internal/config/fleet"
)

func (d *decoder) waves(v cue.Value) []fleet.Wave {
	var all []fleet.Wave
	for item := range d.items(v) {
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
