package record

import (
	"time"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/traffic"
)

// A Release is the mark that one apply, and those that only finish it, leave on each resource that they change.
type Release struct {
	ID string `json:"id"`
	// Config is a short digest of the configuration of the resources that were selected.
	Config string `json:"config"`
	// Generation is the one that the write of this mark made. While the resource
	// has it, its updateTime is the time of the release. runcue's next write keeps that in Time.
	Generation int64     `json:"generation"`
	Time       time.Time `json:"time,omitzero"`
	// After is the time of the latest write that the release's plan saw. It orders the release if Time is hidden.
	After time.Time `json:"after,omitzero"`

	// Created and Access say that the release made the resource, or changed who may reach it.
	Created bool `json:"created,omitempty"`
	Access  bool `json:"access,omitempty"`
	// If it made a revision, Follows is the one that was the newest before that, and Before is the split that served.
	Follows string        `json:"follows,omitempty"`
	Before  traffic.Split `json:"before,omitempty"`
}

// ReleaseOf returns the mark on a live resource, or nil. Its Time is zero if a later write by someone else has hidden that.
func ReleaseOf(live kind.Root) *Release {
	release := Of(live).Release
	if release != nil && release.Time.IsZero() && release.Generation == live.GetGeneration() {
		release.Time = live.GetUpdateTime().AsTime()
	}
	return release
}
