// Package report formats results as text, Markdown, JSON, SARIF, GitHub workflow commands and dependency diagrams.
// It only presents results, and makes no decisions.
// In every format, text from a user or a server is escaped so that it cannot act as markup or as a command.
package report
