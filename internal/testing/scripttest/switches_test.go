//go:build exhaustive

package scripttest

import (
	"flag"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/runcue/runcue/internal/cli"
	"github.com/runcue/runcue/internal/emulator"
)

var (
	switchSeed   = flag.Uint64("switch-seed", 1, "the first seed of TestScriptsWithSomeSwitches")
	switchRounds = flag.Uint64("switch-rounds", 1, "how many seeds in a row TestScriptsWithSomeSwitches tries")
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"runcue": func() { os.Exit(cli.Main(os.Args[1:])) }})
}

// TestScriptsTheOtherWay runs the scripts that use an emulator again, over REST
// and with each uncertain behaviour of the API switched to its alternative.
func TestScriptsTheOtherWay(t *testing.T) {
	runEmulatorScripts(t, func(string) string { return "--transport rest --switch all" })
}

// TestScriptsWithSomeSwitches returns each of those scripts its own transport and
// subset of the switches, because one switch can hide what another does.
func TestScriptsWithSomeSwitches(t *testing.T) {
	for round := range *switchRounds {
		seed := *switchSeed + round
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			runEmulatorScripts(t, func(script string) string { return drawVariant(seed, script) })
		})
	}
}

// drawVariant picks a script's flags. The result depends only on the arguments, so a script gets the same
// flags when it is run alone.
func drawVariant(seed uint64, script string) string {
	hash := fnv.New64a()
	fmt.Fprint(hash, script)
	random := rand.New(rand.NewPCG(seed, hash.Sum64()))
	variant := "--transport " + []string{"grpc", "rest"}[random.IntN(2)]
	if switches := emulator.Switches(random.Uint64()) & emulator.AllSwitches; switches != 0 {
		variant += " --switch " + switches.String()
	}
	return variant
}

var startsEmulator = regexp.MustCompile(`(?m)^emulator start`)

// runEmulatorScripts runs the scripts that start an emulator, each with the flags that variant returns for it.
func runEmulatorScripts(t *testing.T, variant func(script string) string) {
	p := Params(t, "../../..")
	files, err := filepath.Glob(filepath.Join(p.Dir, "*.txtar"))
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		if startsEmulator.Match(text) {
			p.Files = append(p.Files, file)
		}
	}
	setup := p.Setup
	p.Dir = ""
	p.Setup = func(env *testscript.Env) error {
		flags := variant(filepath.Base(env.WorkDir)) // the directory is named for the script
		env.T().Log("emulator start " + flags)
		env.Setenv("RUNCUE_TEST_VARIANT", flags)
		return setup(env)
	}
	testscript.Run(t, p)
}
