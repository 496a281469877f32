package simulation

import (
	"path"
	"slices"

	"cloud.google.com/go/iam/apiv1/iampb"
	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/genproto/googleapis/type/expr"
)

// A belonging is something of another tool's on a service: a label, a tag or a member.
type belonging struct{ service, uid, name string }

const (
	toRevision = runpb.TrafficTargetAllocationType_TRAFFIC_TARGET_ALLOCATION_TYPE_REVISION
	toLatest   = runpb.TrafficTargetAllocationType_TRAFFIC_TARGET_ALLOCATION_TYPE_LATEST
)

// An outsideWrite changes a live service as another tool would. Its word is one that nothing else has.
type outsideWrite struct {
	what  string
	write func(h *history, live *runpb.Service, word string)
}

// harmlessWrites is how many of outsideWrites, from the first, leave alone all that the configuration says.
const harmlessWrites = 3

var outsideWrites = []outsideWrite{
	{"labels", (*history).addLabel},
	{"tags", (*history).addTag},
	{"grants", (*history).addMember},
	{"deploys", (*history).deployByHand},
	{"sends traffic to the latest revision of", (*history).undoPin},
	{"rolls back in the console", (*history).pinByHand},
	{"copies", (*history).copyService},
}

func (h *history) writeFromOutside(w outsideWrite, name, word string) {
	if live := h.cloud.Service(resource(name)); len(live.GetTrafficStatuses()) > 0 && live.GetDeleteTime() == nil {
		h.logf("someone %s %s: %s", w.what, name, word)
		w.write(h, live, word)
	}
}

// put reports whether the write was accepted. It is not if runcue has got in first.
func (h *history) put(live *runpb.Service) bool {
	h.noteTraffic(byRuncue)
	defer h.noteTraffic(byOutsider)
	live.Client = "gcloud"
	return h.cloud.Put(live) == nil
}

func (h *history) own(live *runpb.Service, word string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.foreign = append(h.foreign, belonging{path.Base(live.GetName()), live.GetUid(), word})
}

func (h *history) isForeign(service, member string) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	owned := func(b belonging) bool { return b.service == service && b.name == member }
	return slices.ContainsFunc(h.foreign, owned) || slices.ContainsFunc(h.stranded, owned)
}

func (h *history) addLabel(live *runpb.Service, word string) {
	live.Labels[word] = "x"
	if h.put(live) {
		h.own(live, word)
	}
}

func (h *history) addTag(live *runpb.Service, word string) {
	revision := path.Base(h.serving(path.Base(live.GetName()))[0].GetName())
	live.Traffic = append(live.Traffic, &runpb.TrafficTarget{Type: toRevision, Revision: revision, Tag: word})
	if h.put(live) {
		h.own(live, word)
	}
}

// addMember makes three grants: of the invoker role with and without a condition, and of a role that the configuration also uses.
func (h *history) addMember(live *runpb.Service, word string) {
	member := "user:" + word + "@example.com"
	added := []*iampb.Binding{
		{Role: invokerRole, Members: []string{member}},
		{Role: invokerRole, Members: []string{member}, Condition: &expr.Expr{Title: word, Expression: "true"}},
		{Role: otherRoles[0], Members: []string{member}},
	}
	for _, granted := range grantsOf(&iampb.Policy{Bindings: added}) {
		h.own(live, granted)
	}
	policy := h.cloud.Policy(live.GetName())
	policy.Version, policy.Bindings = 3, append(policy.Bindings, added...)
	if err := h.cloud.PutPolicy(live.GetName(), policy); err != nil {
		h.t.Errorf("cannot grant %s: %v", member, err)
	}
}

// deployByHand names its revision, as the console does.
func (h *history) deployByHand(live *runpb.Service, word string) {
	live.Template.Revision = path.Base(live.GetName()) + "-" + word
	live.Template.Containers[0].Image = "app:" + word
	h.put(live)
}

func (h *history) undoPin(live *runpb.Service, _ string) {
	live.Traffic = slices.DeleteFunc(live.Traffic, func(t *runpb.TrafficTarget) bool { return t.GetTag() == "" })
	for _, t := range live.Traffic {
		t.Percent = 0
	}
	live.Traffic = append(live.Traffic, &runpb.TrafficTarget{Type: toLatest, Percent: 100})
	h.put(live)
}

// pinByHand sends all traffic to the oldest revision that has served, or else pins the one that serves.
func (h *history) pinByHand(live *runpb.Service, _ string) {
	name := path.Base(live.GetName())
	h.noteTraffic(byRuncue)
	h.served.mu.Lock()
	revisions := h.cloud.Revisions(live.GetName())
	oldest := slices.IndexFunc(revisions, func(r *runpb.Revision) bool { return isReady(r) && h.served.revisions[r.GetUid()].hadAll })
	h.served.mu.Unlock()
	target := h.serving(name)[0]
	if oldest >= 0 {
		target = revisions[oldest]
	}
	live.Traffic = slices.DeleteFunc(live.Traffic, func(t *runpb.TrafficTarget) bool { return t.GetTag() == "" })
	for _, t := range live.Traffic {
		t.Percent = 0
	}
	live.Traffic = append(live.Traffic, &runpb.TrafficTarget{Type: toRevision, Revision: path.Base(target.GetName()), Percent: 100})
	h.put(live)
}

// copyService makes a service with the marks of another, but none of its calls.
func (h *history) copyService(live *runpb.Service, word string) {
	live.Name, live.Etag, live.Traffic, live.Template.Revision = path.Dir(live.GetName())+"/"+word, "", nil, ""
	live.Template.Containers[0].Env = nil
	if h.put(live) {
		h.copies = append(h.copies, live.GetName())
	}
}

func (h *history) checkNothingForeignIsLost() {
	for _, b := range h.foreign {
		if slices.Contains(h.excluded, b) {
			continue
		}
		live, traffic := h.root(b.service), h.cloud.Service(resource(b.service)).GetTraffic()
		tagged := slices.ContainsFunc(traffic, func(t *runpb.TrafficTarget) bool { return t.GetTag() == b.name })
		if live.GetUid() == b.uid && !tagged && live.GetLabels()[b.name] == "" && !slices.Contains(h.members(b.service), b.name) {
			h.violated("nothing foreign is lost", "%s has lost %s", b.service, b.name)
		}
	}
	for _, name := range h.copies {
		if h.cloud.Service(name) == nil {
			h.violated("prune deletes only what is unwanted", "%s was someone's copy", name)
		}
	}
}
