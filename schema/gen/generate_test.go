package main

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/runcue/runcue/schema"
)

func TestGeneratedSchemaIsCurrent(t *testing.T) {
	want, err := generate()
	if err != nil {
		t.Fatal(err)
	}
	got, err := schema.Files.ReadFile(output)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(want), string(got)); diff != "" {
		t.Errorf("%s is stale; run `go generate ./schema` (-want +got):\n%s", output, diff)
	}
}
