// Package report writes what the other packages found, for people and for
// programs: text, Markdown, JSON, SARIF, workflow commands and pictures of the
// graph. It takes finished results and never decides anything. Text that came
// from a user or a server stays text in every format.
package report
