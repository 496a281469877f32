package transport

import (
	"context"
	"errors"
)

const minPageSize, maxPageSize = 50, 500

// Pages calls fetch for each page, until fetch returns an empty next page token. A page may be short or empty.
func (c *Caller) Pages(ctx context.Context, r Request, fetch func(context.Context, int, string) (string, error)) error {
	const maxRepeats = 100
	size, token, seen := maxPageSize, "", map[string]int{}
	for {
		err := c.Do(ctx, r, func(ctx context.Context) error {
			next, err := fetch(ctx, size, token)
			if err == nil {
				token = next
			} else if ctx.Err() != nil { // the page timed out, so the next try asks for a smaller one
				size = max(size/2, minPageSize)
			}
			return err
		})
		if err != nil || token == "" {
			return err
		}
		seen[token]++
		if seen[token] > maxRepeats {
			return errors.New("the server keeps returning the same page token")
		}
	}
}
