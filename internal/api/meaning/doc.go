// Package meaning compares resources by what they mean to Cloud Run, not by how they are written.
// It knows which fields a user may declare, which defaults the server fills in, and which values it rewrites.
//
// The package does no I/O and never decides who owns a field.
// It walks the protobuf descriptors, so a new API field needs no code here unless the server gives it a default.
package meaning
