package transport

import (
	"context"
	"errors"
	"maps"
	"sync"

	"github.com/runcue/runcue/internal/api/addr"
)

// An API describes one of Google's APIs.
type API struct {
	Host string
	// The quotas, in calls per minute for each location; 0 is no limit.
	ReadRate, WriteRate int
	// Role returns the role to recommend when the server denies permission for a request.
	Role func(r Request, refusal string) string
	// Probe returns a cheap read that tests whether a region responds. Any response counts, even an error. It may be nil
	// for an API without regions.
	Probe func(addr.Location) (Request, func(context.Context) error)
}

// A Caller makes the calls to one API. It is safe for concurrent use.
type Caller struct {
	endpoint
	conn *Conn
	api  API

	mu        sync.Mutex
	locations map[addr.Location]*location
	probes    sync.WaitGroup
}

// A location holds a Caller's quotas and circuit breaker for one project and region.
type location struct {
	reads, writes quota
	breaker       breaker
}

// Caller returns a new caller of the API. Close it before the Conn.
func (c *Conn) Caller(api API) *Caller {
	e := c.endpoint
	if api.Host != CloudRunHost && !e.loopback {
		e = endpoint{address: api.Host + ":443", rest: e.rest}
	}
	return &Caller{endpoint: e, conn: c, api: api, locations: map[addr.Location]*location{}}
}

// Watch registers a location before any call is made to it, so that it is also probed if the whole API seems to be down.
func (c *Caller) Watch(l addr.Location) { c.at(l) }

func (c *Caller) at(l addr.Location) *location {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.locations[l] == nil {
		c.locations[l] = &location{reads: quota{rate: c.api.ReadRate}, writes: quota{rate: c.api.WriteRate}}
	}
	return c.locations[l]
}

func (c *Caller) watched() map[addr.Location]*location {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.locations)
}

// Close cancels the calls and probes in progress.
func (c *Caller) Close() {
	for _, at := range c.watched() {
		at.breaker.open(errors.New("the client is closed"))
	}
	c.probes.Wait()
}
