package plan_test

import (
	"testing"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/runcue/runcue/internal/fleet"
)

func TestSecretsInsideValues(t *testing.T) {
	for container, want := range map[string]bool{
		`{"command": ["sh", "-c", "exec app --password hunter2"]}`:                      true,
		`{"args": ["--api-key", "hunter2"]}`:                                            true,
		`{"env": [{"name": "CONFIG", "value": "password: hunter2"}]}`:                   true,
		`{"sourceCode": {"inlinedSource": {"sources": [{"content": "VE9LRU49eA=="}]}}}`: true, // TOKEN=x
		`{"args": ["--port", "80", "auth"]}`:                                            false,
		`{"image": "auth:1"}`:                                                           false,
	} {
		s := &fleet.Service{Key: "web", Address: address, Written: &runpb.Service{}}
		if err := protojson.Unmarshal([]byte(`{"template": {"containers": [`+container+`]}}`), s.Written); err != nil {
			t.Fatal(err)
		}
		if got := planFor(s, nil).Steps[0].Changes[0].Secret; got != want {
			t.Errorf("%s: hidden is %v", container, got)
		}
	}
}
