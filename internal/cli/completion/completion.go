// Package completion generates shell completion scripts from a description of the commands.
// The scripts are self-contained: pressing Tab never runs runcue.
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
	Value              *Value // nil if the flag takes no value
}

// A Value says what to offer for an argument. The zero Value offers nothing.
type Value struct {
	Words []string // must not need shell quoting
	Paths bool
}

//go:embed *.tmpl
var scripts embed.FS

// Shells returns the shells that Write supports.
func Shells() []string { return []string{"bash", "zsh", "fish"} }

// Write writes the script for the shell.
func Write(w io.Writer, shell string, commands []Command) error {
	name := shell + ".tmpl"
	t, err := template.New(name).Funcs(template.FuncMap{
		"words": func(words []string) string { return strings.Join(words, " ") },
		// These functions escape text for use inside single quotes.
		"zsh":  strings.NewReplacer(`'`, `'\''`, `\`, `\\`, `[`, `\[`, `]`, `\]`, `:`, `\:`).Replace,
		"fish": strings.NewReplacer(`'`, `\'`, `\`, `\\`).Replace,
	}).ParseFS(scripts, name)
	if err != nil {
		return err
	}
	return t.Execute(w, commands)
}
