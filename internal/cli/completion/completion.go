// Package completion writes shell completion scripts. It takes a description of
// the commands and gives a script that is complete in itself: pressing Tab never
// runs runcue.
package completion

import (
	"embed"
	"io"
	"strings"
	"text/template"
)

// A Command is one subcommand.
type Command struct {
	Name, Summary string
	Flags         []Flag
	Args          Value
}

// A Flag is one flag of a command.
type Flag struct {
	Name, Short, Usage string
	Value              *Value // nil if the flag takes none
}

// A Value says what to offer for an argument. The zero Value offers nothing.
type Value struct {
	Words []string // which need no quoting
	Paths bool
}

//go:embed *.tmpl
var scripts embed.FS

// Shells returns the shells that Write knows.
func Shells() []string { return []string{"bash", "zsh", "fish"} }

// Write writes the script for the shell.
func Write(w io.Writer, shell string, commands []Command) error {
	name := shell + ".tmpl"
	t, err := template.New(name).Funcs(template.FuncMap{
		"words": func(words []string) string { return strings.Join(words, " ") },
		// These escape text that stands inside single quotes.
		"zsh":  strings.NewReplacer(`'`, `'\''`, `\`, `\\`, `[`, `\[`, `]`, `\]`, `:`, `\:`).Replace,
		"fish": strings.NewReplacer(`'`, `\'`, `\`, `\\`).Replace,
	}).ParseFS(scripts, name)
	if err != nil {
		return err
	}
	return t.Execute(w, commands)
}
