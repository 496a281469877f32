package main

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// allOf returns the first capture group of each match.
func allOf(pattern, text string) []string {
	var groups []string
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		groups = append(groups, match[1])
	}
	return groups
}

// tableUnder returns the cells of the table under the heading, without the header row.
func tableUnder(t *testing.T, doc, heading string) [][]string {
	t.Helper()
	_, section, _ := strings.Cut(readDoc(t, doc), heading+"\n")
	section, _, _ = strings.Cut(section, "\n#")
	var rows [][]string
	for _, row := range allOf(`(?m)^\|(.*)\|$`, section) {
		rows = append(rows, strings.Split(row, "|"))
	}
	if len(rows) < 3 {
		t.Fatalf("%s has no table under %q", doc, heading)
	}
	return rows[2:]
}

// documentedFlags returns the flags that the docs list for each command.
func documentedFlags(t *testing.T) map[string][]string {
	const commandName, flagName = "`(\\w+)", "`(--[\\w-]+)"
	documented, groups := map[string][]string{}, map[string][]string{}
	for _, row := range tableUnder(t, "docs/commands.md", "# Commands") {
		for _, command := range allOf(commandName, row[0]) {
			documented[command] = nil
			if strings.Contains(row[0], "[PATH]") {
				groups["All that read CUE"] = append(groups["All that read CUE"], command)
			}
			if strings.TrimSpace(row[2]) != "No" {
				groups["All that reach Cloud Run"] = append(groups["All that reach Cloud Run"], command)
			}
		}
	}
	var flags []string
	for _, row := range tableUnder(t, "docs/commands.md", "## Flags") {
		if strings.TrimSpace(row[0]) != "" { // an empty cell continues the row above
			flags = allOf(flagName, row[0])
		}
		for _, command := range slices.Concat(groups[strings.TrimSpace(row[1])], allOf(commandName, row[1])) {
			documented[command] = append(documented[command], flags...)
		}
	}
	for _, row := range tableUnder(t, "docs/emulator.md", "## Flags") {
		documented["emulator"] = append(documented["emulator"], allOf(flagName, row[0])...)
	}
	return documented
}

func TestEveryCommandAndFlagIsDocumented(t *testing.T) {
	documented := documentedFlags(t)
	commands := slices.Sorted(slices.Values(allOf(`(?m)^  (\w+) `, output(t, "help"))))
	if named := slices.Sorted(maps.Keys(documented)); !slices.Equal(named, commands) {
		t.Errorf("the commands are %v, but the docs have %v", commands, named)
	}
	for _, command := range commands {
		flags := allOf(`(?m)^  (?:-\w,|   ) (--[\w-]+)`, output(t, command, "--help"))
		for _, flag := range flags {
			if !slices.Contains(documented[command], flag) {
				t.Errorf("the docs lack %s of %s", flag, command)
			}
		}
		for _, flag := range documented[command] {
			if !slices.Contains(flags, flag) {
				t.Errorf("the docs give %s to %s, which has no such flag", flag, command)
			}
		}
	}
}
