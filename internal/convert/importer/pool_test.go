package importer

import (
	"strings"
	"testing"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/kind"
)

// overREST returns the unknown-field bytes of a message whose REST response contained the field.
func overREST(name, value string) string {
	m := (&runpb.WorkerPoolScaling{}).ProtoReflect()
	kind.JSONFields{name: []byte(value)}.StoreIn(m)
	return string(m.GetUnknown())
}

// The client library keeps a live pool's other scaling settings as unknown fields.
func TestCountOfLivePool(t *testing.T) {
	for name, c := range map[string]struct {
		unknown string
		written bool
	}{
		"no other setting":         {"", true},
		"scalingMode: MANUAL":      {"\x28\x02", true},
		"scalingMode: AUTOMATIC":   {"\x28\x01", false},
		"maxInstanceCount: 9":      {"\x10\x09", false},
		"MANUAL over REST":         {overREST("scalingMode", "2"), true},
		"MANUAL by name over REST": {overREST("scalingMode", `"MANUAL"`), true},
		"AUTOMATIC over REST":      {overREST("scalingMode", "1"), false},
		"a maximum over REST":      {overREST("maxInstanceCount", "9"), false},
	} {
		pool := &runpb.WorkerPool{
			Scaling:  &runpb.WorkerPoolScaling{ManualInstanceCount: new(int32(4))},
			Template: &runpb.WorkerPoolRevisionTemplate{Containers: []*runpb.Container{{Image: "image"}}},
		}
		pool.Scaling.ProtoReflect().SetUnknown([]byte(c.unknown))
		id := acmeID("mailer")
		id.Kind = kind.WorkerPool
		f, diags := Import([]Original{{ID: id, Root: pool, Live: true}}, Omitted{}, acme, Related{})
		if f == nil {
			t.Fatal(diags)
		}
		text, err := f.Single()
		if err != nil || strings.Contains(string(text), "manualInstanceCount: 4") != c.written || (len(diags) == 0) != c.written {
			t.Errorf("%s: got %v, %v and\n%s", name, err, diags, text)
		}
	}
}
