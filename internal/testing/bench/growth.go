//go:build unix

package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/runcue/runcue/internal/emulator"
)

// This file measures how the cost of each command grows with the fleet, and how many calls each resource costs.

// perProject keeps each project within the quotas that runcue obeys, so that no command waits for them.
const perProject = 250

// A shape is a kind of fleet.
type shape struct {
	name string
	// declare returns the CUE for the ith of n resources, apart from its address and its image.
	declare func(i, n int) string
	isJobs  bool
	// releases is the number of releases to make before anything is measured. Only commands that read the history then run.
	releases int
}

func shapes() []shape {
	calls := func(i int) string { // each service calls the one at half its index, so the graph is a binary tree
		return fmt.Sprintf("template: containers: app: env: URL: services.s%05d.#url", i/2)
	}
	return []shape{
		{name: "services", declare: func(i, _ int) string { return calls(i) }},
		{name: "full-histories", releases: 10, declare: func(int, int) string { return `template: containers: app: env: A: "b"` }},
		{name: "scheduled-jobs", isJobs: true, declare: func(int, int) string {
			return `schedules: nightly: {cron: "0 3 * * *", serviceAccount: "cron"}`
		}},
		{name: "canaries", declare: func(int, int) string {
			return `canary: {steps: [50], hold: "1s", check: path: "/ready"}, skipRules: ["canary-hold"]`
		}},
		{name: "subscriptions", declare: func(int, int) string { return `subscriptions: orders: {topic: "orders", serviceAccount: "push"}` }},
		{name: "callers", declare: func(i, n int) string {
			return fmt.Sprintf(`allowCallers: %t, template: serviceAccount: "caller-%d", %s`, i == 0, i%(n/10), calls(0))
		}},
	}
}

func (sh shape) cue(n int) string {
	var b strings.Builder
	fmt.Fprintf(&b, "package bench\n\nfleet: \"bench\"\nregion: %q\n_version: *\"1\" | string @tag(version)\n", region)
	collection, workload := "services", "template"
	if sh.isJobs {
		collection, workload = "jobs", "template: template"
	}
	for i := range n {
		key := fmt.Sprintf("s%05d", i)
		image := fmt.Sprintf(`%s: containers: app: image: "gcr.io/bench/%s:\(_version)"`, workload, key)
		fmt.Fprintf(&b, "%s: %s: {project: %q, projectNumber: %q, %s, %s}\n", collection, key, projectOf(i), numberOf(i), image, sh.declare(i, n))
	}
	return b.String()
}

func projectOf(i int) string { return fmt.Sprint(project, "-", i/perProject) }
func numberOf(i int) string  { return fmt.Sprint(100000000000 + i/perProject) }

// A command is one step in the life of a fleet.
type command struct {
	title string
	args  []string
}

// write adds the flags of a command that writes.
func write(args ...string) []string {
	return append(args, "--yes", "--write-rate=0", fmt.Sprint("--parallelism=", parallelism))
}

// commands returns the life of a fleet of n resources, from its first check to its deletion.
func (sh shape) commands(n int) []command {
	if sh.releases > 0 {
		return []command{{"plan", []string{"plan", "--detailed-exitcode"}}, {"status", []string{"status"}}, {"history", []string{"history"}}}
	}
	var projects []string
	for i := 0; i < n; i += perProject {
		projects = append(projects, projectOf(i))
	}
	slices.Sort(projects)
	all := []command{
		{"vet", []string{"vet"}}, {"export", []string{"export"}}, {"graph", []string{"graph"}},
		{"first apply", write("apply")}, {"plan", []string{"plan", "--detailed-exitcode"}},
		{"apply a new image", write("apply", "-t", "version=2")},
		{"status", []string{"status", "-t", "version=2"}}, {"history", []string{"history"}}, {"images", []string{"images"}},
		{"logs", []string{"logs", "s00000"}},
	}
	if sh.isJobs {
		all = append(all, command{"run", []string{"run", "s00000"}}, command{"executions", []string{"executions", "s00000"}})
	} else {
		all = append(all, command{"revisions", []string{"revisions", "s00000"}},
			command{"apply --no-traffic", write("apply", "--no-traffic", "-t", "version=3")},
			command{"promote", write("promote", "-t", "version=3")})
	}
	return append(all,
		command{"rollback --last", write("rollback", "--last")},
		command{"destroy", write("destroy", "--confirm", strings.Join(projects, ",")+"/bench")})
}

// measureLife runs the shape's commands on a fleet of n resources, against an emulator that answers at once.
func (b *bench) measureLife(ctx context.Context, sh shape, n int) ([]cost, error) {
	numbers := map[string]string{}
	for i := range n {
		numbers[projectOf(i)] = numberOf(i)
	}
	s := &site{bench: b, tool: runcue, emulator: emulator.New(emulator.Config{ProjectNumbers: numbers, Rollout: 10 * time.Millisecond})}
	defer s.emulator.Close()
	if err := s.start(); err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(s.dir, "fleet.cue"), []byte(sh.cue(n)), 0o644); err != nil {
		return nil, err
	}
	for version := sh.releases; version > 0; version-- { // the last one is the default version
		note := []string{"--message", "A message of the length that a commit's subject has", "--commit", strings.Repeat("0a", 20)}
		if _, err := s.run(ctx, append(write("apply", "--skip-preflight", "-t", fmt.Sprint("version=", version)), note...)...); err != nil {
			return nil, err
		}
	}
	var costs []cost
	for _, c := range sh.commands(n) {
		log.Printf("%s of %d: %s", sh.name, n, c.title)
		spent, err := s.run(ctx, c.args...)
		if err != nil {
			return nil, err
		}
		costs = append(costs, spent)
	}
	return costs, nil
}

// measureGrowth prints a table that compares each command on fleets of the standard size and of ten times that.
func (b *bench) measureGrowth(ctx context.Context, w io.Writer) error {
	fmt.Fprint(w, "| Fleet | Command | CPU s | Peak MiB | CPU at 10 times | Memory at 10 times | Reads each | Writes each |\n",
		"|---|---|--:|--:|--:|--:|--:|--:|\n")
	for _, sh := range shapes() {
		if !slices.Contains(b.growth, sh.name) {
			continue
		}
		small, err := b.measureLife(ctx, sh, b.services)
		if err != nil {
			return err
		}
		large, err := b.measureLife(ctx, sh, 10*b.services)
		if err != nil {
			return err
		}
		for i, c := range sh.commands(b.services) {
			reads, writes := small[i].quotaUse()
			fmt.Fprintf(w, "| %s | `%s` | %s | %d | %.1f | %.1f | %.1f | %.1f |\n", sh.name, c.title, seconds(small[i].CPU), small[i].PeakMiB,
				ratio(large[i].CPU, small[i].CPU), float64(large[i].PeakMiB)/float64(small[i].PeakMiB),
				float64(reads)/float64(b.services), float64(writes)/float64(b.services))
		}
	}
	return nil
}

// quotaUse counts the calls that use Cloud Run's quotas. It leaves out the lists of a whole region.
func (c cost) quotaUse() (reads, writes int) {
	for _, noun := range []string{"Service", "Job", "WorkerPool", "Revision", "Execution", "Operation", "IamPolicy"} {
		for _, verb := range []string{"Get", "Wait"} {
			reads += c.calls[verb+noun]
		}
		for _, verb := range []string{"Create", "Update", "Delete", "Set", "Run"} {
			writes += c.calls[verb+noun]
		}
	}
	return reads + c.calls["ListRevisions"] + c.calls["ListExecutions"], writes
}
