// Package simulation tests the whole engine against its invariants. It has no
// code but its tests.
//
// A history is drawn from a seed: a small fleet of services, jobs, a pool, schedules and subscriptions, edits of it,
// releases in waves, applies that may overlap or be cut off, rollbacks, prunes, destroys, other tools' writes and runs,
// faults and the emulator's switches. It runs through Google's client on a simulated clock. The
// checks look only at the emulator, and share no code with the planner.
//
//	go test ./internal/testing/simulation -histories 20000 -timeout 0
//	go test ./internal/testing/simulation -first-seed 1234 -histories 1 -v
package simulation
