package main

import (
	"flag"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/runcue/runcue/internal/testing/scripttest"
)

var update = flag.Bool("update", false, "rewrite the expected output in the scripts")

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"runcue": main})
}

func TestScripts(t *testing.T) {
	p := scripttest.Params(t, root)
	p.UpdateScripts = *update
	testscript.Run(t, p)
}
