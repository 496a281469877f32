// Package conformance compares runcue and its emulator with a real project. It contains only tests.
//
// TestProject is the conformance run, and does nothing unless it is given a project and a region:
//
//	go test ./internal/testing/conformance -run TestProject -v -timeout 30m -project PROJECT -region REGION
//
// The run asks one question for each switch of the emulator, through Google's clients and without the planner. A question
// has a resource of its own, named for its switch, and a probe that acts on that resource alone. Checks are questions of the same
// form about behaviour that has no switch. Meanwhile the runcue binary takes a small fleet through a release.
// A ledger records every resource that the run may have created. The clean-up removes only those resources.
//
// The other tests, in the files named proof_*, test the run itself against the emulator.
// docs/contributing/conformance.md explains how to run it.
package conformance
