package compile

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/metrics"
	"time"

	"github.com/runcue/runcue/internal/diag"
)

// The default limits, used when Options leaves them at zero.
const (
	DefaultTimeout       = time.Minute
	DefaultMemory  int64 = 4 << 30
)

// maxStack is the largest stack size that can still double without a fatal stack overflow.
const maxStack = 256 << 20

// guard runs work, which loads or evaluates CUE, under the time and memory limits. It turns a panic in CUE into a diagnostic.
// CUE cannot be interrupted, so guard calls Abort when a limit is exceeded.
func (o Options) guard(diags *diag.List, work func()) {
	if o.Abort != nil {
		stop, stopped := make(chan struct{}), make(chan struct{})
		go func() {
			defer close(stopped)
			if exceeded := o.watch(stop); exceeded != "" {
				o.Abort(diag.Diagnostic{Severity: diag.Error, Rule: checkEvalLimit, Message: exceeded})
			}
		}()
		defer func() {
			close(stop)
			<-stopped
		}()
	}
	defer func() {
		if r := recover(); r != nil {
			diags.Errorf(checkEvaluation, diag.Pos{}, "", "CUE crashed on this configuration: %s", oneLine(fmt.Sprint(r)))
		}
	}()
	work()
}

// watch returns a message about the first limit that is exceeded, or "" once stop is closed.
func (o Options) watch(stop <-chan struct{}) string {
	timeout, memory, raise := cmp.Or(o.Timeout, DefaultTimeout), cmp.Or(o.Memory, DefaultMemory), "--eval-memory"
	if available := AvailableMemory(); available < memory {
		memory, raise = available, "the process's memory limit (ulimit -v)"
	}
	deadline, poll := time.After(timeout), time.Tick(20*time.Millisecond)
	for {
		select {
		case <-stop:
			return ""
		case <-deadline:
			return fmt.Sprintf("evaluating the CUE took more than %s; "+
				"look for a huge range or nested comprehensions, or raise --eval-timeout", timeout)
		case <-poll:
		}
		heap, stack := memoryInUse()
		if stack > min(maxStack, AvailableMemory()/2) {
			return "the CUE is nested too deeply to evaluate; split the longest expression or chain of references"
		}
		if heap+stack <= memory {
			continue
		}
		runtime.GC() // garbage does not count
		heap, stack = memoryInUse()
		if heap+stack > memory {
			return fmt.Sprintf("evaluating the CUE took more than %d MiB of memory; "+
				"look for a huge range or a value that keeps doubling, or raise %s", memory>>20, raise)
		}
	}
}

func memoryInUse() (heap, stack int64) {
	samples := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64()), int64(samples[1].Value.Uint64())
}
