package conformance

import (
	"fmt"

	"google.golang.org/grpc/status"

	"github.com/runcue/runcue/internal/google/transport"
)

// A value is the switch setting that matches the server's observed behaviour.
type value string

const (
	isOff       value = "off"
	isOn        value = "on"
	isNeither   value = "neither" // the server did something that the emulator does not model
	notObserved value = "not observed"
)

// An answer is the result of a question: a value, and a description of what was observed or why nothing was.
type answer struct {
	value  value
	detail string
	err    error // set if the question itself failed
}

// needsAttention reports whether the answer fails the test.
func (a answer) needsAttention() bool { return a.value == isNeither || a.err != nil }

func off(format string, args ...any) answer {
	return answer{value: isOff, detail: fmt.Sprintf(format, args...)}
}

func on(format string, args ...any) answer {
	return answer{value: isOn, detail: fmt.Sprintf(format, args...)}
}

func neither(format string, args ...any) answer {
	return answer{value: isNeither, detail: fmt.Sprintf(format, args...)}
}

// inconclusive returns the answer for a behaviour that could not be observed, for example because the
// server finished too quickly.
func inconclusive(why string) answer { return answer{value: notObserved, detail: why} }

func failure(err error) answer {
	return answer{value: notObserved, detail: "the question failed: " + describe(err), err: err}
}

// readsBack returns off or on if the field read back as whenOff or whenOn, and neither otherwise.
func readsBack[T comparable](field string, got, whenOff, whenOn T) answer {
	const format = `%s reads back as "%v"`
	switch got {
	case whenOff:
		return off(format, field, got)
	case whenOn:
		return on(format, field, got)
	}
	return neither(format, field, got)
}

// describe formats an error as one line, with its status code if it has one.
func describe(err error) string {
	if s, ok := status.FromError(err); ok {
		return s.Code().String() + ": " + transport.OneLine(s.Message())
	}
	return transport.OneLine(err.Error())
}

// outcomeOf describes the result of a call, as a phrase that follows the call's name in a sentence.
func outcomeOf(err error) string {
	if err == nil {
		return "was accepted"
	}
	return "answered " + describe(err)
}
