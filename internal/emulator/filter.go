package emulator

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// A filter is a query in the subset of the Logging and Monitoring filter languages that the emulator supports. It consists of
// terms joined by AND. Each term is log_id(...), or compares a field with a quoted string or with one_of(...).
type filter []term

type term struct {
	negated  bool
	field    string // without quotes; for log_id("ID") it is logIDField
	operator string
	values   []string // several only for one_of
	oneOf    bool
}

// fields holds the filterable fields of one log entry or time series.
type fields map[string]string

// under returns the fields whose names start with prefix, with the prefix removed.
func (f fields) under(prefix string) map[string]string {
	found := map[string]string{}
	for key, value := range f {
		if name, ok := strings.CutPrefix(key, prefix); ok {
			found[name] = value
		}
	}
	return found
}

const (
	logIDField     = "log_id"
	timestampField = "timestamp"
	quoted         = `"(?:[^"\\]|\\.)*"`
)

var (
	quotedString = regexp.MustCompile(quoted)
	termForm     = regexp.MustCompile(`^\s*(NOT\s+)?(?:log_id\((` + quoted + `)\)|((?:[\w.]|` + quoted + `)+)\s*(=|!=|>=|<=|>|<)\s*` +
		`(` + quoted + `|one_of\(\s*` + quoted + `(?:\s*,\s*` + quoted + `)*\s*\)))(?:\s+AND\s|\s+|$)`)
)

func parseFilter(text string) (filter, error) {
	var f filter
	for rest := strings.TrimSpace(text); rest != ""; {
		match := termForm.FindStringSubmatch(rest)
		if match == nil {
			return nil, status.Errorf(codes.InvalidArgument, "Unparseable filter, or one that the emulator does not read, at %q.", rest)
		}
		rest = rest[len(match[0]):]
		not, logID, field, operator, operand := match[1], match[2], match[3], match[4], match[5]
		if logID != "" {
			field, operator, operand = logIDField, "=", logID
		}
		t := term{negated: not != "", field: strings.ReplaceAll(field, `"`, ""), operator: operator, oneOf: operand[0] != '"'}
		for _, literal := range quotedString.FindAllString(operand, -1) {
			value, err := strconv.Unquote(literal)
			if err != nil {
				return nil, status.Errorf(codes.InvalidArgument, "Unparseable filter: invalid string %s.", literal)
			}
			t.values = append(t.values, value)
		}
		if err := t.normalizeTime(); err != nil {
			return nil, err
		}
		f = append(f, t)
	}
	return f, nil
}

// sortableTime formats t so that string order matches time order.
func sortableTime(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000000000Z") }

func (t *term) normalizeTime() error {
	if t.field != timestampField && t.field != receivedField {
		return nil
	}
	parsed, err := time.Parse(time.RFC3339, t.values[0])
	if err != nil {
		return status.Errorf(codes.InvalidArgument, "Unparseable filter: invalid timestamp %q.", t.values[0])
	}
	t.values[0] = sortableTime(parsed)
	return nil
}

func (f filter) matches(item fields) bool {
	return !slices.ContainsFunc(f, func(t term) bool { return t.holds(item) == t.negated })
}

// holds reports whether item satisfies the comparison, ignoring t.negated. It returns false if item lacks the field.
func (t term) holds(item fields) bool {
	value, ok := item[t.field]
	if !ok {
		return false
	}
	switch t.operator {
	case "=":
		return slices.Contains(t.values, value)
	case "!=":
		return !slices.Contains(t.values, value)
	case ">=":
		return value >= t.values[0]
	case "<=":
		return value <= t.values[0]
	case ">":
		return value > t.values[0]
	}
	return value < t.values[0]
}
