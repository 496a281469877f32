// Package parallel runs independent computations and reads concurrently.
package parallel

import (
	"context"
	"maps"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// For calls do with each index from 0 to n-1, on all the processor's cores, and returns when all calls have returned.
func For(n int, do func(i int)) {
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(n, runtime.GOMAXPROCS(0)) {
		workers.Go(func() {
			for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
				do(i)
			}
		})
	}
	workers.Wait()
}

// readsAtOnce limits the concurrent calls of Each and ReadAll.
const readsAtOnce = 32

// Each calls read for every item, several at a time. The first error cancels the context of the rest, and is returned.
func Each[T any](ctx context.Context, items []T, read func(context.Context, T) error) error {
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(readsAtOnce)
	for _, item := range items {
		g.Go(func() error { return read(ctx, item) })
	}
	return g.Wait()
}

// ReadAll calls read concurrently for each distinct key, and returns the values by key.
func ReadAll[K comparable, V any](ctx context.Context, keys []K, read func(context.Context, K) (V, error)) (map[K]V, error) {
	var mu sync.Mutex
	values := make(map[K]V, len(keys))
	for _, key := range keys {
		values[key] = *new(V)
	}
	err := Each(ctx, slices.Collect(maps.Keys(values)), func(ctx context.Context, key K) error {
		value, err := read(ctx, key)
		mu.Lock()
		defer mu.Unlock()
		values[key] = value
		return err
	})
	return values, err
}
