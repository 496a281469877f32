package transport

import (
	"slices"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
)

func TestPausesRepeatFromTheSeed(t *testing.T) {
	pauses := func(seed uint64, name string) []time.Duration {
		conn, err := Dial(t.Context(), Options{Endpoint: "grpc://127.0.0.1:1", JitterSeed: seed}, nil)
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		backoff := conn.Backoff(name)
		all := make([]time.Duration, 10)
		for i := range all {
			all[i], _ = backoff.After(&Error{Code: codes.Unavailable})
		}
		return all
	}
	for _, test := range []struct {
		name     string
		a, b     []time.Duration
		wantSame bool
	}{
		{"the same seed and call", pauses(1, "get web"), pauses(1, "get web"), true},
		{"another seed", pauses(1, "get web"), pauses(2, "get web"), false},
		{"another call", pauses(1, "get web"), pauses(1, "get api"), false},
		{"no seed", pauses(0, "get web"), pauses(0, "get web"), false},
	} {
		if slices.Equal(test.a, test.b) != test.wantSame {
			t.Errorf("%s: got %v and %v", test.name, test.a, test.b)
		}
	}
}
