//go:build unix

package main

import (
	"context"
	"fmt"
	"time"
)

// planPreflight compares plans with and without preflight. The fleet is not deployed, so every template is checked.
// It alternates the two plans, because the machine's speed drifts.
func (b *bench) planPreflight(ctx context.Context) (result, error) {
	shared := max(b.services/10, 1)
	s, err := b.newStyledSite(ctx, runcue, newFleet(b.services).sharingImages(shared), style{secrets: true})
	if err != nil {
		return result{}, err
	}
	var extras []time.Duration
	work := fmt.Sprintf("First `plan`, %s, preflight of %d images, secrets and accounts", services(b.services), shared)
	r, err := b.compare(work, []tool{runcue}, func(tool) (cost, error) {
		return median(b.runs, func() (cost, error) {
			base, err := s.run(ctx, "plan", "--skip-preflight")
			if err != nil {
				return base, err
			}
			c, err := s.run(ctx, "plan")
			extras = append(extras, c.Wall-base.Wall)
			for _, method := range []string{"HeadManifest", "GetSecretVersion", "GetServiceAccount"} {
				if err == nil && c.calls[method] != shared {
					err = fmt.Errorf("preflight made %d calls of %s, and not %d", c.calls[method], method, shared)
				}
			}
			return c, err
		})
	})
	if err == nil {
		r.atMost(medianOf(extras).Seconds(), 1, "%.2f s more than with `--skip-preflight`")
	}
	return r, err
}
