// Package meaning knows when two spellings of a resource mean the same to Cloud
// Run: which fields are the user's to declare, what the server fills in, and
// what it rewrites.
//
// It takes messages and gives messages and differences. It never decides who
// owns a field, and does no I/O. Its walks follow the protobuf descriptors, so a
// new API field needs no code here unless the server gives it a default.
package meaning
