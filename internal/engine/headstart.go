package engine

import (
	"context"
	"slices"
	"sync"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/config/fleet"
)

// A headStart connects and lists a fleet's projects while the configuration is still being decoded and checked.
// It only reads, and the lists are best-effort, so nothing depends on whether it has run.
type headStart struct {
	request Request
	running sync.WaitGroup
	// cancel is nil until the head start has begun.
	cancel context.CancelFunc
	reader *liveReader
	err    error
}

// begin starts in the background. outline has only the fleet's name and addresses, and has not been checked yet.
func (h *headStart) begin(ctx context.Context, outline *fleet.Fleet) {
	isMalformed := func(l addr.Location) bool { return !addr.IsProject(l.Project) || !addr.IsRegion(l.Region) }
	listsProjects := outline.Name != "" && len(h.request.Selection.Only) == 0
	if h.cancel != nil || !listsProjects || h.request.Target.Emulate || slices.ContainsFunc(outline.Locations(nil), isMalformed) {
		return
	}
	ctx, h.cancel = context.WithCancel(ctx)
	h.running.Go(func() {
		if h.reader, h.err = h.request.Target.newReader(ctx, outline); h.err == nil {
			h.reader.listBestEffort(ctx, outline, nil)
		}
	})
}

// finish returns a connected reader. The caller must close it.
func (h *headStart) finish(ctx context.Context, f *fleet.Fleet) (*liveReader, error) {
	if h.cancel == nil {
		return h.request.Target.newReader(ctx, f)
	}
	h.running.Wait()
	return h.reader, h.err
}

// abandon stops the head start, because the configuration has errors.
func (h *headStart) abandon() {
	if h.cancel == nil {
		return
	}
	h.cancel()
	h.running.Wait()
	if h.err == nil {
		h.reader.close()
	}
}
