package emulator

import (
	"cmp"
	"regexp"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const maxMessageFilter = 256 // bytes

var (
	// messageFilterToken matches a quoted string, a word, "!=" or any other character but a space.
	messageFilterToken = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|\w[\w-]*|!=|\S`)
	attributeKeyForm   = regexp.MustCompile(`^\w[\w-]*$`)
)

// validateMessageFilter checks the length and the syntax of a subscription's filter. The emulator never evaluates one.
func validateMessageFilter(filter string) error {
	if filter == "" {
		return nil
	}
	if len(filter) > maxMessageFilter {
		return status.Errorf(codes.InvalidArgument, "The filter is too long: it has %d bytes, not at most %d.", len(filter), maxMessageFilter)
	}
	p := messageFilterParser{messageFilterToken.FindAllString(filter, -1)}
	valid := p.expression() && len(p.rest) == 0
	return invalidIf(!valid, "Invalid filter expression: syntax error at '%s'.", cmp.Or(p.peek(), "end of input"))
}

// A messageFilterParser recognises this grammar. AND and OR cannot be mixed without parentheses.
//
//	expression = term {"AND" term} | term {"OR" term}
//	term       = ["NOT" | "-"] ("(" expression ")" | condition)
//	condition  = "attributes" ":" key | "attributes" "." key ("=" | "!=") STRING | "hasPrefix" "(" "attributes" "." key "," STRING ")"
//	key        = WORD | STRING
type messageFilterParser struct{ rest []string }

func (p *messageFilterParser) peek() string {
	if len(p.rest) == 0 {
		return ""
	}
	return p.rest[0]
}

// takeIf consumes the next token if matches is true, and returns matches.
func (p *messageFilterParser) takeIf(matches bool) bool {
	if matches {
		p.rest = p.rest[1:]
	}
	return matches
}

func (p *messageFilterParser) take(token string) bool { return p.takeIf(p.peek() == token) }

func (p *messageFilterParser) takeEither(a, b string) bool { return p.take(a) || p.take(b) }

func (p *messageFilterParser) quoted() bool {
	return p.takeIf(len(p.peek()) > 1 && strings.HasPrefix(p.peek(), `"`))
}

func (p *messageFilterParser) key() bool {
	return p.quoted() || p.takeIf(attributeKeyForm.MatchString(p.peek()))
}

func (p *messageFilterParser) expression() bool {
	valid := p.term()
	if operator := p.peek(); operator == "AND" || operator == "OR" {
		for valid && p.take(operator) {
			valid = p.term()
		}
	}
	return valid
}

func (p *messageFilterParser) term() bool {
	p.takeEither("NOT", "-")
	if p.take("(") {
		return p.expression() && p.take(")")
	}
	return p.condition()
}

func (p *messageFilterParser) condition() bool {
	switch {
	case p.take("hasPrefix"):
		return p.take("(") && p.take("attributes") && p.take(".") && p.key() && p.take(",") && p.quoted() && p.take(")")
	case !p.take("attributes"):
		return false
	case p.take(":"):
		return p.key()
	}
	return p.take(".") && p.key() && p.takeEither("=", "!=") && p.quoted()
}
