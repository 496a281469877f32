package compile

import (
	"cmp"
	"strconv"

	"cuelang.org/go/cue"

	"github.com/runcue/runcue/internal/api/canary"
)

func (d *decoder) canary(v cue.Value) *canary.Spec {
	spec := canary.Default()
	declaresMinRequests := false
	d.ownStruct(v, []fieldReader{
		{"steps", func(v cue.Value) { spec.Steps = d.percentages(v) }},
		d.durationField("hold", &spec.Hold),
		{"check", func(v cue.Value) {
			spec.CheckPath = "/"
			d.ownStruct(v, []fieldReader{d.textField("path", &spec.CheckPath)})
			if spec.CheckPath == "" {
				d.fail(checkType, v, `%s.path is empty; write "/", or leave check out`, d.path)
			}
		}},
		{"maxErrorPercent", func(v cue.Value) {
			text, _ := d.scalarText(v, cue.NumberKind, "a number")
			percent, _ := strconv.ParseFloat(text, 64) // a rule checks its range
			spec.MaxErrorPercent = &percent
		}},
		d.optionalDurationField("maxLatency", &spec.MaxLatency),
		{"minRequests", func(v cue.Value) {
			declaresMinRequests = true
			d.countField("minRequests", &spec.MinRequests).read(v)
		}},
		d.textField("tag", &spec.Tag),
	})
	if len(spec.Steps) > 0 {
		spec.MaxErrorPercent = cmp.Or(spec.MaxErrorPercent, new(canary.DefaultMaxErrorPercent))
		if !declaresMinRequests && spec.CheckPath == "" { // a step needs evidence: a passed check or at least one request
			spec.MinRequests = 1
		}
	}
	return &spec
}

func (d *decoder) percentages(v cue.Value) []int32 {
	var all []int32
	for item := range d.items(v) {
		n, _ := d.integer(item, cue.IntKind, 32)
		all = append(all, int32(n))
	}
	return all
}
