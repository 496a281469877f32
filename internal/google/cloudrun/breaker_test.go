package cloudrun

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/emulator"
)

func TestUnresponsiveRegionCanRecover(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e, options := serveWeb(t, emulator.Config{})
		client, err := Dial(t.Context(), options)
		if err != nil {
			t.Fatal(err)
		}
		defer client.Close()

		for outage := range 2 {
			e.Break(emulator.RegionOutage, web.Region)
			_, _ = client.Get(t.Context(), web) // this starts the probes
			time.Sleep(10 * time.Second)

			e.ResetCalls()
			_, err = client.Get(t.Context(), web)
			if err == nil || !strings.Contains(err.Error(), "no answer from") || len(e.Calls()) > 0 {
				t.Fatalf("outage %d: with the breaker open, a read made %d calls and gave %v", outage, len(e.Calls()), err)
			}

			e.Heal(emulator.RegionOutage, web.Region)
			time.Sleep(30 * time.Second)
			live, err := client.Get(t.Context(), web)
			if err != nil || !kind.Exists(live) {
				t.Fatalf("outage %d: the region is back, but a read gave %v, %v", outage, live, err)
			}
		}
	})
}
