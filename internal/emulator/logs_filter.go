package emulator

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// A condition is a parsed query in the Logging query language.
type condition func(fields) bool

const (
	maxFilterLength = 20000
	severityField   = "severity"
	receivedField   = "receiveTimestamp"
)

var (
	severities = []string{"DEFAULT", "DEBUG", "INFO", "NOTICE", "WARNING", "ERROR", "CRITICAL", "ALERT", "EMERGENCY"}
	// logToken matches an operator, a parenthesis or a whole comparison.
	logToken = regexp.MustCompile(`^(?:(?:AND|OR|NOT)\b|[()]|log_id\(` + quoted + `\)|(?:[\w.]|` + quoted + `)+\s*(?:!=|>=|<=|=|>|<)\s*` +
		quoted + `)`)
	logField = regexp.MustCompile(`^(log_id|logName|insertId|timestamp|receiveTimestamp|severity|resource\.type|(resource\.)?labels\..+)$`)
)

// severityRank returns a text that sorts in the order of the levels, or "-1" for an unknown level.
func severityRank(name string) string { return strconv.Itoa(slices.Index(severities, name)) }

func errFilter(format string, args ...any) error {
	return status.Errorf(codes.InvalidArgument, "Unparseable filter: "+format+".", args...)
}

// A logFilterParser holds the tokens that have not been parsed yet.
type logFilterParser struct{ tokens []string }

// parseLogFilter parses comparisons that are combined with NOT, OR, AND and parentheses. As in Cloud Logging, OR binds tighter than AND.
func parseLogFilter(text string) (condition, error) {
	if len(text) > maxFilterLength {
		return nil, errInvalid("filter", "cannot be longer than 20000 characters")
	}
	var p logFilterParser
	for rest := strings.TrimSpace(text); rest != ""; {
		token := logToken.FindString(rest)
		if token == "" {
			return nil, errFilter("syntax error, or syntax that the emulator does not read, at %q", rest)
		}
		p.tokens, rest = append(p.tokens, token), strings.TrimSpace(rest[len(token):])
	}
	if len(p.tokens) == 0 {
		return func(fields) bool { return true }, nil
	}
	c, err := p.conjunction()
	if err == nil && len(p.tokens) > 0 {
		err = errFilter("unexpected %s", p.tokens[0])
	}
	return c, err
}

func (p *logFilterParser) accept(token string) bool {
	found := len(p.tokens) > 0 && p.tokens[0] == token
	if found {
		p.tokens = p.tokens[1:]
	}
	return found
}

func (p *logFilterParser) conjunction() (condition, error) {
	first, err := p.disjunction()
	if err != nil || len(p.tokens) == 0 || p.tokens[0] == ")" {
		return first, err
	}
	p.accept("AND") // it is optional
	rest, err := p.conjunction()
	return func(f fields) bool { return first(f) && rest(f) }, err
}

func (p *logFilterParser) disjunction() (condition, error) {
	first, err := p.operand()
	if err != nil || !p.accept("OR") {
		return first, err
	}
	rest, err := p.disjunction()
	return func(f fields) bool { return first(f) || rest(f) }, err
}

func (p *logFilterParser) operand() (condition, error) {
	switch {
	case len(p.tokens) == 0:
		return nil, errFilter("unexpected end")
	case p.accept("NOT"):
		inner, err := p.operand()
		return func(f fields) bool { return !inner(f) }, err
	case p.accept("("):
		inner, err := p.conjunction()
		if err == nil && !p.accept(")") {
			err = errFilter("missing )")
		}
		return inner, err
	}
	token := p.tokens[0]
	p.tokens = p.tokens[1:]
	return parseLogComparison(token)
}

func parseLogComparison(text string) (condition, error) {
	terms, err := parseFilter(text)
	if err != nil {
		return nil, err
	}
	t := terms[0]
	switch {
	case !logField.MatchString(t.field):
		return nil, errFilter("unknown field %s", t.field)
	case t.field == severityField && !slices.Contains(severities, strings.ToUpper(t.values[0])):
		return nil, errFilter("unknown severity %q", t.values[0])
	case t.field == severityField:
		t.values[0] = severityRank(strings.ToUpper(t.values[0]))
	}
	return t.holds, nil
}
