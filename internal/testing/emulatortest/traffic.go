package emulatortest

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"

	"cloud.google.com/go/run/apiv2/runpb"
)

const (
	toLatest   = runpb.TrafficTargetAllocationType_TRAFFIC_TARGET_ALLOCATION_TYPE_LATEST
	toRevision = runpb.TrafficTargetAllocationType_TRAFFIC_TARGET_ALLOCATION_TYPE_REVISION
	// latest is the name that gcloud accepts for the latest revision.
	latest = "LATEST"
)

func updateTraffic(in *invocation) error {
	flags := newFlags()
	all, clearTags := flags.Bool("to-latest", false, ""), flags.Bool("clear-tags", false, "")
	revisions, tags := flags.String("to-revisions", "", ""), flags.String("to-tags", "", "")
	setTags, updateTags := flags.String("set-tags", "", ""), flags.String("update-tags", "", "")
	removed := flags.StringSlice("remove-tags", nil, "")
	w, _, err := in.newWriter(flags, "SERVICE", services)
	if err != nil {
		return err
	}
	service, err := w.getService()
	if err != nil {
		return err
	}
	if *all {
		*revisions = latest + "=100"
	}
	shares, err := parseShares(service, *revisions, *tags)
	if err != nil {
		return err
	}
	if err := setShares(service, shares); err != nil {
		return err
	}
	removeTags(service, func(tag string) bool { return *clearTags || *setTags != "" || slices.Contains(*removed, tag) })
	err = eachPair(*setTags+","+*updateTags, func(tag, revision string) error {
		setTag(service, tag, revision)
		return nil
	})
	if err != nil {
		return err
	}
	service.Client, service.ClientVersion = gcloudUpdate.client()
	return w.update(service, "client", "client_version", "traffic")
}

func newTarget(revision string, percent int32, tag string) *runpb.TrafficTarget {
	if revision == latest {
		return &runpb.TrafficTarget{Type: toLatest, Percent: percent, Tag: tag}
	}
	return &runpb.TrafficTarget{Type: toRevision, Revision: revision, Percent: percent, Tag: tag}
}

// parseShares reads the lists REVISION=PERCENT,... and TAG=PERCENT,...
func parseShares(service *runpb.Service, revisions, tags string) (shares []*runpb.TrafficTarget, err error) {
	add := func(revision, percent string) error {
		n, err := strconv.ParseInt(percent, 10, 32)
		shares = append(shares, newTarget(revision, int32(n), ""))
		return err
	}
	err = errors.Join(eachPair(revisions, add), eachPair(tags, func(tag, percent string) error {
		i := slices.IndexFunc(service.Traffic, func(t *runpb.TrafficTarget) bool { return t.Tag == tag })
		if i < 0 {
			return fmt.Errorf("there is no tag %s", tag)
		}
		return add(cmp.Or(service.Traffic[i].Revision, latest), percent)
	}))
	return shares, err
}

// setShares replaces the traffic split and keeps the tags. If the shares add up to less than 100%, exactly one other
// target must have traffic, and it receives the remainder.
func setShares(service *runpb.Service, shares []*runpb.TrafficTarget) error {
	if len(shares) == 0 {
		return nil
	}
	rest := int32(100)
	for _, share := range shares {
		rest -= share.Percent
	}
	var others []string
	for _, t := range service.Traffic {
		if t.Percent > 0 && !slices.ContainsFunc(shares, func(s *runpb.TrafficTarget) bool { return s.Revision == t.Revision }) {
			others = append(others, cmp.Or(t.Revision, latest))
		}
		t.Percent = 0
	}
	if rest != 0 {
		if len(others) != 1 {
			return errors.New("give percentages that add up to 100")
		}
		shares = append(shares, newTarget(others[0], rest, ""))
	}
	service.Traffic = append(shares, service.Traffic...)
	dropIdleTargets(service)
	return nil
}

// pinLatest moves the traffic of LATEST to the latest ready revision, by name.
func pinLatest(service *runpb.Service) {
	var pinned []*runpb.TrafficTarget
	for _, t := range service.Traffic {
		if t.Type == toLatest {
			pinned = append(pinned, newTarget(path.Base(service.LatestReadyRevision), t.Percent, ""))
			t.Percent = 0
		}
	}
	service.Traffic = append(pinned, service.Traffic...)
	dropIdleTargets(service)
}

func setTag(service *runpb.Service, tag, revision string) {
	removeTags(service, func(other string) bool { return other == tag })
	service.Traffic = append(service.Traffic, newTarget(revision, 0, tag))
}

func removeTags(service *runpb.Service, remove func(tag string) bool) {
	for _, t := range service.Traffic {
		if remove(t.Tag) {
			t.Tag = ""
		}
	}
	dropIdleTargets(service)
}

func dropIdleTargets(service *runpb.Service) {
	service.Traffic = slices.DeleteFunc(service.Traffic, func(t *runpb.TrafficTarget) bool { return t.Percent == 0 && t.Tag == "" })
}
