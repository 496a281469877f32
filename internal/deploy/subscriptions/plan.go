package subscriptions

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"cloud.google.com/go/iam/apiv1/iampb"
	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/iam"
	"github.com/runcue/runcue/internal/api/invoke"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/api/subscription"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/deploy/attach"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/diag"
	"github.com/runcue/runcue/internal/google/pubsub"
)

// Planner implements attach.Planner.
type Planner struct {
	// Client is used only by the operations.
	Client *pubsub.Client
	// Live holds all the subscriptions of the projects that were listed.
	Live map[subscription.ID]*pubsubpb.Subscription
	// Policies holds the IAM policies that dead letters depend on, by full name.
	Policies map[string]*iampb.Policy
	// subscribed is the set of topics that have a subscription after the apply, by full name.
	subscribed map[string]bool
	// awaited holds each topic's declared subscriptions that do not exist yet.
	awaited map[string][]newSubscription
}

type newSubscription struct {
	id    string
	owner addr.ID
}

// Field returns the constant Field.
func (Planner) Field() string { return Field }

// Declared returns the IDs of the service's subscriptions.
func (Planner) Declared(r *fleet.Resource) []string {
	var ids []string
	for _, s := range r.Subscriptions {
		ids = append(ids, s.IDFor(r.ID).Name)
	}
	return ids
}

// Plan plans one subscription.
func (p Planner) Plan(owner attach.Owner, id string) (attach.Change, error) {
	recorded, wasRecorded := owner.Recorded[Field][id], owner.AsRead[Field][id].Name != ""
	o := operation{
		client: p.Client, id: subscription.ID{Project: owner.ID.Project, Name: id}, target: owner.Target(), name: recorded.Name,
		isRecorded: wasRecorded,
	}
	live := p.Live[o.id]
	o.wasSeen = live != nil
	i := slices.IndexFunc(declaredBy(owner), func(s subscription.Subscription) bool { return s.IDFor(owner.ID) == o.id })
	if i >= 0 {
		o.wanted = declaredBy(owner)[i]
		o.name = o.wanted.Name
	}
	switch {
	case owner.IsDeleted:
	case i >= 0:
		return p.planWrite(o, live, owner.Prune)
	case !wasRecorded: // another apply has just added it
		return attach.Change{Entry: recorded}, nil
	case subscription.PushesTo(live, o.target):
		if why := p.whyKept(owner, live); why != "" {
			warning := "the subscription " + id + " has left the configuration, " + why
			return attach.Change{Entry: recorded, LiveGrant: grantFor(live), Warnings: []string{warning}}, nil
		}
	}
	return planRemoval(o, live, recorded), nil
}

// whyKept says why a subscription that its service no longer declares is not deleted, or returns "".
func (p Planner) whyKept(owner attach.Owner, live *pubsubpb.Subscription) string {
	// A step deletes its own subscriptions after it has created the new ones. But it does not wait for those of another service.
	replacements := p.awaited[live.GetTopic()]
	i := slices.IndexFunc(replacements, func(s newSubscription) bool { return s.owner != owner.ID })
	switch {
	case owner.Prune && i < 0:
		return ""
	case owner.Prune:
		return "but stays until " + replacements[i].id + " exists, so that its topic does not drop messages meanwhile; " +
			"prune again after this apply"
	case !invoke.IsReachable(kind.AsService(owner.Config.Written)):
		return "and the service's settings keep it from delivering; its messages pile up until they expire or --prune deletes it"
	case grantFor(live) == "":
		return "and sends no token, so it delivers only while the service is public; --prune deletes it, with any messages that it still holds"
	}
	return "and keeps working; --prune deletes it, with any messages that it still holds"
}

// planRemoval takes a subscription out of the record. It deletes the subscription only if that pushes to its owner.
func planRemoval(o operation, live *pubsubpb.Subscription, recorded record.Attachment) attach.Change {
	c := attach.Change{Pending: recorded}
	o.goal = forgotten
	switch {
	case subscription.PushesTo(live, o.target):
		o.goal, c.LiveGrant = deleted, grantFor(live)
		c.Diffs = attach.Under(Field, o.name,
			meaning.Difference{Path: fieldpath.Of("id"), Before: meaning.TextValue(o.id.Name)},
			meaning.Difference{Path: fieldpath.Of("topic"), Before: meaning.TextValue(subscription.Read(live, o.target).Topic)},
		)
		c.Warnings = []string{fmt.Sprintf("the subscription %s is deleted, and the messages that it has not delivered are lost", o.id.Name)}
	case live != nil:
		c.Warnings = []string{fmt.Sprintf("the subscription %s no longer pushes to this service, so it is not deleted", o.id.Name)}
	}
	c.Operation = o
	return c
}

func (p Planner) planWrite(o operation, live *pubsubpb.Subscription, prune bool) (attach.Change, error) {
	c := attach.Change{Entry: record.Attachment{Name: o.name}}
	if _, shortened := o.wanted.WithoutShortening(live); len(shortened) > 0 {
		o.mayShorten, c.Warnings = prune, []string{shorteningWarning(o.id.Name, shortened, prune)}
	}
	wanted, diffs, err := o.compare(live)
	if err != nil {
		return attach.Change{}, err
	}
	c.Grant, c.LiveGrant = grantFor(wanted), grantFor(live)
	// A refused push is repeated, which does no harm unless it counts towards the limit for dead letters.
	c.AwaitsGrant = c.Grant != c.LiveGrant && (live != nil || o.wanted.DeadLetter != nil)
	if live == nil {
		diffs = append(diffs, meaning.Difference{Path: fieldpath.Of("id"), After: meaning.TextValue(o.id.Name)})
	}
	if subscription.IsPull(live) {
		c.Warnings = append(c.Warnings,
			fmt.Sprintf("someone has stopped the pushes of the subscription %s, and this starts them again", o.id.Name))
	}
	diffs = append(diffs, p.missingGrants(o)...)
	c.Warnings, c.Prerequisites = append(c.Warnings, p.deadLetterWarnings(o)...), o.prerequisites(wanted, diffs)
	if c.Diffs = attach.Under(Field, o.name, diffs...); len(c.Diffs) > 0 {
		c.Operation = o
	}
	return c, nil
}

func shorteningWarning(id string, fields []string, prune bool) string {
	if prune {
		return fmt.Sprintf("the subscription %s gets a shorter %s, so older messages that it has not delivered are lost",
			id, strings.Join(fields, " and "))
	}
	return fmt.Sprintf("the subscription %s keeps its %s, because a shorter one can lose messages; --prune makes that change",
		id, strings.Join(fields, " and "))
}

// compare returns the subscription to send, and how it differs from the live one, which may be nil.
// It fails if the live subscription is someone else's, or if only replacing it could make it match.
func (o operation) compare(live *pubsubpb.Subscription) (*pubsubpb.Subscription, []meaning.Difference, error) {
	declared := o.wanted
	if !o.mayShorten {
		declared, _ = declared.WithoutShortening(live)
	}
	wanted := declared.Message(o.target, live)
	diffs := subscription.Diff(live, wanted, o.target)
	const howToMove = "give it a new id and apply, which adds a subscription beside this one; once this one is empty, apply with --prune"
	switch i := slices.IndexFunc(diffs, subscription.IsImmutable); {
	case live == nil:
	case !o.owns(live):
		return nil, nil, diag.RefuseField(fieldpath.Path{Field, o.name}, "subscription-taken",
			"the subscription %s exists and does not push to this service; give this one another id, and delete that one once it is empty",
			o.id.Name)
	case subscription.HasLostTopic(live):
		return nil, nil, diag.RefuseField(fieldpath.Path{Field, o.name, "topic"}, "subscription-immutable",
			"the subscription %s gets no new messages, because its topic was deleted or has detached it; make sure that the topic exists, then %s",
			o.id.Name, howToMove)
	case i >= 0:
		return nil, nil, diag.RefuseField(fieldpath.Path{Field, o.name}.Child(diffs[i].Path...), "subscription-immutable",
			"Pub/Sub cannot change %s of the subscription %s, which is %s; keep that value, or %s",
			diffs[i].Path, o.id.Name, cmp.Or(string(diffs[i].Before.JSON), "not set"), howToMove)
	}
	return wanted, diffs, nil
}

// owns reports whether the live subscription belongs to the target. A recorded one still does after someone has stopped its pushes.
func (o operation) owns(live *pubsubpb.Subscription) bool {
	return subscription.PushesTo(live, o.target) || o.isRecorded && subscription.IsPull(live)
}

// prerequisites returns the topics and the account that the differences introduce.
func (o operation) prerequisites(wanted *pubsubpb.Subscription, diffs []meaning.Difference) []attach.Prerequisite {
	var all []attach.Prerequisite
	for _, d := range diffs {
		p := attach.Prerequisite{Field: fieldpath.Path{Field, o.name}.Child(d.Path...)}
		switch d.Path[len(d.Path)-1] {
		case "topic":
			p.Topic = wanted.GetTopic()
		case "deadLetterTopic", publisherRole:
			p.Topic = wanted.GetDeadLetterPolicy().GetDeadLetterTopic()
		case "serviceAccount":
			p.Account = subscription.AccountOf(wanted)
		}
		if p.Topic != "" || p.Account != "" {
			all = append(all, p)
		}
	}
	return all
}

// grantFor returns the grant that lets the subscription push, or "" if it is nil or sends no token.
func grantFor(s *pubsubpb.Subscription) string {
	if account := subscription.AccountOf(s); account != "" {
		return iam.AccountMember(account)
	}
	return ""
}
