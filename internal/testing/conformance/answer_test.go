package conformance

import (
	"fmt"

	"google.golang.org/grpc/status"

	"github.com/runcue/runcue/internal/google/transport"
)

// A value is what the server showed a switch to be.
type value string

const (
	isOff       value = "off"
	isOn        value = "on"
	isNeither   value = "neither" // the server did a third thing, which the emulator cannot
	notObserved value = "not observed"
)

// An answer is a value with what was seen, or with why nothing was.
type answer struct {
	value  value
	detail string
	err    error // set if the question could not be put at all
}

func off(format string, args ...any) answer {
	return answer{value: isOff, detail: fmt.Sprintf(format, args...)}
}

func on(format string, args ...any) answer {
	return answer{value: isOn, detail: fmt.Sprintf(format, args...)}
}

func neither(format string, args ...any) answer {
	return answer{value: isNeither, detail: fmt.Sprintf(format, args...)}
}

// unseen is the answer when the server gave no occasion to tell, as when it was faster than the question.
func unseen(why string) answer { return answer{value: notObserved, detail: why} }

func failure(err error) answer {
	return answer{value: notObserved, detail: "the question failed: " + describe(err), err: err}
}

// readsBack answers by the value that a field has.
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

// describe gives an error on one line, with its status code if it has one.
func describe(err error) string {
	if s, ok := status.FromError(err); ok {
		return s.Code().String() + ": " + transport.OneLine(s.Message())
	}
	return transport.OneLine(err.Error())
}

// outcomeOf ends a sentence about a call.
func outcomeOf(err error) string {
	if err == nil {
		return "was accepted"
	}
	return "answered " + describe(err)
}
