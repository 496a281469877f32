package logging_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/emulator"
	"github.com/runcue/runcue/internal/google/logging"
	"github.com/runcue/runcue/internal/google/transport"
	"github.com/runcue/runcue/internal/testing/emulatortest"
)

// A simulation is a client and an emulator on the simulated clock of a synctest bubble.
type simulation struct {
	*testing.T
	*emulator.Emulator
	client *logging.Client
	query  logging.Query
	calls  []time.Time
	// faults holds the faults for the next calls.
	faults chan emulator.Fault
	// printed holds the messages that the reader has returned, and warnings counts its temporary errors.
	printed  []string
	warnings int
}

// simulate runs the test with a service in each of the projects.
func simulate(t *testing.T, projects []string, test func(*simulation)) {
	synctest.Test(t, func(t *testing.T) {
		s, listener := &simulation{T: t, faults: make(chan emulator.Fault, 10)}, emulatortest.NewListener()
		s.Emulator = emulator.New(emulator.Config{})
		s.SetHook(s.nextFault)
		go func() { _ = s.Serve(listener) }() // it returns nil at Close
		t.Cleanup(s.Close)
		conn, err := transport.Dial(t.Context(), transport.Options{
			Endpoint: "http://127.0.0.1:1", Trace: func(transport.Call) { s.calls = append(s.calls, time.Now()) },
			Dialer: func(ctx context.Context, _ string) (net.Conn, error) { return listener.DialContext(ctx) },
		}, nil)
		s.check(err)
		t.Cleanup(conn.Close)
		s.client, s.query.Since = logging.New(conn), time.Now().Add(-24*time.Hour)
		t.Cleanup(s.client.Close)
		for _, project := range projects {
			id, _ := addr.ParseID("projects/" + project + "/locations/us-east1/services/web")
			template := &runpb.RevisionTemplate{Containers: []*runpb.Container{{Image: "web:1"}}}
			s.check(s.Put(&runpb.Service{Name: id.FullName(), Template: template}))
			s.query.Resources = append(s.query.Resources, id)
		}
		test(s)
	})
}

func (s *simulation) nextFault(context.Context, emulator.Call) error {
	select {
	case fault := <-s.faults:
		return fault
	default:
		return nil
	}
}

func (s *simulation) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *simulation) write(resource int, entry logging.Entry, age, indexDelay time.Duration) {
	given := emulator.LogEntry{
		Child: entry.Revision, Severity: string(entry.Severity), TextPayload: entry.Message, Age: age, IndexDelay: indexDelay,
	}
	s.check(s.WriteLog(s.query.Resources[resource].FullName(), given))
}

func (s *simulation) log(text string, age time.Duration) {
	s.write(0, logging.Entry{Message: text}, age, 0)
}

func (s *simulation) print(entries []logging.Entry) error {
	for _, e := range entries {
		s.printed = append(s.printed, e.Message)
	}
	return nil
}

// follow prints the recent entries and follows the log, until five minutes after during has returned.
func (s *simulation) follow(limit int, during func()) error {
	reader := s.client.NewReader(s.query)
	entries, _, err := reader.Recent(s.Context(), limit)
	s.check(errors.Join(err, s.print(entries)))
	ctx, cancel := context.WithCancel(s.Context())
	ended := make(chan error, 1)
	go func() { ended <- reader.Follow(ctx, s.print, func(error) { s.warnings++ }) }()
	during()
	time.Sleep(5 * time.Minute)
	cancel()
	if err := <-ended; !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

func (s *simulation) mostCallsInAMinute() int {
	most := 0
	for i, start := range s.calls {
		n, _ := slices.BinarySearchFunc(s.calls[i:], start.Add(time.Minute), time.Time.Compare)
		most = max(most, n)
	}
	return most
}

func TestFollowPrintsEachEntryOnce(t *testing.T) {
	for name, c := range map[string]struct {
		limit  int
		during func(*simulation)
		want   string
	}{
		"nothing new":         {0, func(*simulation) {}, "a b c d"},
		"left out by a limit": {1, func(s *simulation) { s.log("e", 0) }, "d e"},
		"the same text twice": {1, func(s *simulation) { s.log("e", 0); s.log("e", 0) }, "d e e"},
		"out of order":        {1, func(s *simulation) { s.log("f", 0); s.log("e", time.Second) }, "d e f"},
		"older than a limit":  {1, func(s *simulation) { s.log("late", 10*time.Minute) }, "d late"},
		"received very late": {1, func(s *simulation) {
			s.log("e", 0)
			time.Sleep(50 * time.Minute)
			s.log("late", 55*time.Minute)
		}, "d e late"},
		"searchable late": {1, func(s *simulation) {
			s.write(0, logging.Entry{Message: "late"}, 0, 55*time.Second)
			time.Sleep(50 * time.Second)
			s.log("e", 0)
		}, "d e late"},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, []string{"acme"}, func(s *simulation) {
				for _, text := range []string{"a", "b", "c", "d"} {
					s.log(text, 0)
				}
				s.check(s.follow(c.limit, func() { c.during(s) }))
				if got := strings.Join(s.printed, " "); got != c.want {
					s.Errorf("got %q, want %q", got, c.want)
				}
			})
		})
	}
}

func TestFollowSeveralProjectsWithinTheQuota(t *testing.T) {
	simulate(t, []string{"acme", "beta", "gamma"}, func(s *simulation) {
		var want []string
		s.check(s.follow(10, func() {
			for i := range 1500 { // more than a page arrives at once in one project
				want = append(want, fmt.Sprintf("%04d", i))
				s.write(max(0, i-1200)%3, logging.Entry{Message: want[i]}, time.Duration(i%7)*time.Minute, time.Duration(i%5)*time.Second)
				if i > 1200 {
					time.Sleep(100 * time.Millisecond)
				}
			}
		}))
		if slices.Sort(s.printed); !slices.Equal(s.printed, want) {
			s.Errorf("got %d entries, want each of %d once", len(s.printed), len(want))
		}
		if n := s.mostCallsInAMinute(); n > 50 {
			s.Errorf("made %d calls in a minute", n)
		}
	})
}

func TestManyProjectsShareOneQuota(t *testing.T) {
	var projects []string
	for i := range 70 {
		projects = append(projects, "project-"+strconv.Itoa(i))
	}
	simulate(t, projects, func(s *simulation) {
		_, _, err := s.client.NewReader(s.query).Recent(s.Context(), 10)
		if n := s.mostCallsInAMinute(); err != nil || len(s.calls) != 70 || n != 50 {
			s.Errorf("made %d calls, %d of them in a minute: %v", len(s.calls), n, err)
		}
	})
}

func TestFollowOutlastsTemporaryErrors(t *testing.T) {
	for _, fault := range []emulator.Fault{emulator.FaultQuota, emulator.FaultUnavailable} {
		simulate(t, []string{"acme"}, func(s *simulation) {
			s.check(s.follow(10, func() {
				for range 8 { // more than the retries of one poll
					s.faults <- fault
				}
				s.log("a", 0)
			}))
			if !slices.Equal(s.printed, []string{"a"}) || s.warnings != 1 {
				s.Errorf("%s: got %q and %d warnings", fault, s.printed, s.warnings)
			}
		})
	}
}

func TestFollowStopsWithoutPermission(t *testing.T) {
	simulate(t, []string{"acme"}, func(s *simulation) {
		if err := s.follow(10, func() { s.Break(emulator.DeniedPermission, "logging.logEntries.list") }); !transport.Denied(err) {
			s.Errorf("got %v", err)
		}
	})
}

func TestRecent(t *testing.T) {
	for name, c := range map[string]struct {
		change    func(*logging.Query)
		limit     int
		want      string
		truncated bool
	}{
		"merged by time":     {func(*logging.Query) {}, 0, "a b c", false},
		"exactly the limit":  {func(*logging.Query) {}, 3, "a b c", false},
		"over the limit":     {func(*logging.Query) {}, 2, "b c", true},
		"severity":           {func(q *logging.Query) { q.Severity = "WARNING" }, 0, "b", false},
		"since":              {func(q *logging.Query) { q.Since = time.Now().Add(-90 * time.Second) }, 0, "c", false},
		"revision":           {func(q *logging.Query) { q.Revision = "one" }, 0, "a", false},
		"quote in a value":   {func(q *logging.Query) { q.Revision = `x" OR resource.labels.revision_name="one` }, 0, "", false},
		"escapes in a value": {func(q *logging.Query) { q.Execution = "x\n\\" }, 0, "", false},
		"many long names": {func(q *logging.Query) {
			for i := range 300 {
				other, _ := addr.ParseID(fmt.Sprintf("projects/acme/locations/northamerica-northeast1/workerPools/%063d", i))
				q.Resources = append(q.Resources, other)
			}
		}, 0, "a b c", false},
	} {
		simulate(t, []string{"acme", "beta"}, func(s *simulation) {
			s.write(0, logging.Entry{Message: "c", Severity: "INFO"}, time.Minute, 0)
			s.write(1, logging.Entry{Message: "b", Severity: "ERROR"}, 2*time.Minute, 0)
			s.write(0, logging.Entry{Message: "a", Revision: "one"}, 3*time.Minute, 0)
			c.change(&s.query)
			entries, truncated, err := s.client.NewReader(s.query).Recent(s.Context(), c.limit)
			s.check(errors.Join(err, s.print(entries)))
			if got := strings.Join(s.printed, " "); got != c.want || truncated != c.truncated {
				s.Errorf("%s: got %q, %v; want %q, %v", name, got, truncated, c.want, c.truncated)
			}
		})
	}
}
