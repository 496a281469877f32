package release

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/rollout"
	"github.com/runcue/runcue/internal/deploy/snapshot"
)

// This file identifies releases, and finds the last one.

// ConfigDigest returns a digest of the configuration of the resources with the keys.
// The digest is too short to confirm a guess at a secret value.
func ConfigDigest(f *fleet.Fleet, keys []string) string {
	sum := sha256.New()
	for _, key := range keys {
		r := f.Resource(key)
		wire, _ := proto.MarshalOptions{Deterministic: true}.Marshal(r.Written) // CUE's strings are always valid
		own, _ := json.Marshal(r.Own)                                           // it is plain data
		fmt.Fprintf(sum, "%q %x %s\n", r.FullName(), wire, own)
	}
	return fmt.Sprintf("%x", sum.Sum(nil)[:3])
}

// LastWriteTime returns the server's time of the latest write to any of the resources that were read.
func LastWriteTime(live snapshot.Snapshot) time.Time {
	var last time.Time
	for _, r := range live.Resources {
		if updated := r.GetUpdateTime(); updated != nil && updated.AsTime().After(last) {
			last = updated.AsTime()
		}
	}
	return last
}

// Last returns the latest release on the resources, by the server's clock. Its ID is empty if there is none.
func Last(live snapshot.Snapshot, ids []addr.ID) rollout.Entry {
	var last rollout.Entry
	for _, id := range ids {
		if entry := lastOn(live, id); entry.ID != "" && entry.Time.After(last.Time) {
			last = entry
		}
	}
	return last
}

// lastOn returns the entry of a resource's last release. If another write replaced updateTime, it uses the earliest possible release time.
func lastOn(read snapshot.Snapshot, id addr.ID) rollout.Entry {
	live, revisions := read.Get(id), read.AllRevisions[id]
	state := record.Of(live).Rollout
	if entry := state.LastRelease(); entry.ID == "" || !entry.Time.IsZero() {
		return entry
	}
	entry := state.Identify(snapshot.ConvertRevisions(revisions, live, meaning.Scope{}, nil)).LastRelease()
	made := snapshot.FindRevision(revisions, entry.Revision)
	bounds := []time.Time{entry.After.Add(time.Nanosecond), live.GetCreateTime().AsTime(), made.GetCreateTime().AsTime()}
	entry.Time = slices.MaxFunc(bounds, time.Time.Compare)
	return entry
}
