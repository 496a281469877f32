package transport

import (
	"hash/fnv"
	"math/rand/v2"
	"time"

	"google.golang.org/grpc/codes"
)

// A Backoff counts the failures of one call, and chooses the pauses between its tries.
type Backoff struct {
	random                rand.PCG
	unanswered, throttled int
}

// Backoff returns a backoff for the call with that name. Its pauses depend only on the name and on
// Options.JitterSeed, so they do not change with the order in which concurrent calls happen to fail.
func (c *Conn) Backoff(name string) Backoff {
	hash := fnv.New64a()
	hash.Write([]byte(name))
	return Backoff{random: *rand.NewPCG(c.options.JitterSeed, hash.Sum64())}
}

// Backoff is Conn.Backoff.
func (c *Caller) Backoff(name string) Backoff { return c.conn.Backoff(name) }

// After reports whether to retry a call that failed with err, and how long to wait first.
func (b *Backoff) After(err error) (delay time.Duration, again bool) {
	switch {
	case Is(err, codes.ResourceExhausted):
		b.throttled++
		return b.Pause(250*time.Millisecond, b.throttled, 16*time.Second), b.throttled < maxThrottled
	case Unanswered(err):
		b.unanswered++
		return b.Pause(50*time.Millisecond, b.unanswered, time.Second), b.unanswered < maxUnanswered
	}
	return 0, false
}

// Pause returns the delay after the given try. The delay starts at first and doubles with each try, up to limit. It is
// then reduced by a random amount of up to half.
func (b *Backoff) Pause(first time.Duration, try int, limit time.Duration) time.Duration {
	d := min(first<<min(try-1, 16), limit)
	return d/2 + time.Duration(rand.New(&b.random).Int64N(int64(d/2+1)))
}
