// Package schema embeds the CUE package "runcue.dev/schema", which describes services, jobs and worker pools as runcue accepts them.
// The part that mirrors the Cloud Run API is generated from its descriptors. The rest is written by hand.
package schema

import "embed"

//go:generate go run ./gen

// ImportPath is the path by which CUE files import the schema.
const ImportPath = "runcue.dev/schema"

// Files holds the schema's CUE files.
//
//go:embed *.cue
var Files embed.FS
