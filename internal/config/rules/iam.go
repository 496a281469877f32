package rules

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/iam"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/diag"
)

var memberForm = regexp.MustCompile(`^(allUsers|allAuthenticatedUsers|(deleted:)?(` +
	`(user|group|serviceAccount):[^\s@:]+@[^\s@]+\.[^\s@]+|serviceAccount:\S+\.svc\.id\.goog\[\S+\]|` +
	`domain:[^\s@]+\.[^\s@]+|principal(Set|Hierarchy)?://\S.*|project(Owner|Editor|Viewer):\S+))$`)

func invokerMember(s *subject) {
	checkMembers(s, fieldpath.Path{fleet.InvokersField}, s.Invokers)
	for _, role := range slices.Sorted(maps.Keys(s.IAM)) {
		checkMembers(s, fieldpath.Path{fleet.IAMField, role}, s.IAM[role])
	}
}

func checkMembers(s *subject, list fieldpath.Path, members []string) {
	for _, member := range members {
		if memberForm.MatchString(member) {
			continue
		}
		hint := ""
		if repaired := repairMember(member); memberForm.MatchString(repaired) {
			hint = "; did you mean " + show(repaired) + "?"
		}
		s.reportf(list.Child(member), "%s is not an IAM member: allUsers, allAuthenticatedUsers, serviceAccount:EMAIL, "+
			"user:EMAIL, group:EMAIL, domain:DOMAIN, principal://... or principalSet://...%s", show(member), hint)
	}
}

// repairMember guesses which member the user meant by a malformed one.
func repairMember(member string) string {
	prefix, id, hasPrefix := strings.Cut(member, ":")
	switch {
	case hasPrefix:
		return diag.Closest(prefix, []string{"serviceAccount", "user", "group", "domain"}) + ":" + strings.TrimSpace(id)
	case strings.HasSuffix(member, ".gserviceaccount.com"):
		return "serviceAccount:" + member
	case strings.Contains(member, "@"):
		return "user:" + member
	}
	return diag.Closest(member, []string{iam.AllUsers, iam.AllAuthenticatedUsers})
}

var roleForm = regexp.MustCompile(`^((projects/[a-z0-9.:-]+|organizations/\d+)/)?roles/[\w.]+$`)

func iamRole(s *subject) {
	for _, role := range slices.Sorted(maps.Keys(s.IAM)) {
		switch where := (fieldpath.Path{fleet.IAMField, role}); {
		case role == iam.InvokerRole && s.Kind.HasOwn(fleet.InvokersField):
			s.reportf(where, "iam is for the other roles; list the members of %s in invokers", role)
		case role == iam.InvokerRole:
			s.reportf(where, "a %s cannot be invoked, so %s has no effect; remove it", s.Kind.Noun, role)
		case roleForm.MatchString("roles/" + role):
			s.reportf(where, "%s is not a role%s", show(role), diag.Propose("roles/"+role))
		case !roleForm.MatchString(role):
			s.reportf(where, "%s is not a role: roles/NAME, projects/PROJECT/roles/NAME or organizations/NUMBER/roles/NAME", show(role))
		}
	}
}

func iamPublic(s *subject) {
	for _, role := range slices.Sorted(maps.Keys(s.IAM)) {
		if i := slices.IndexFunc(s.IAM[role], iam.IsPublic); i >= 0 {
			s.reportf(fieldpath.Path{fleet.IAMField, role, s.IAM[role][i]},
				"%s gives anyone the role %s, which allows more than calls; name the members instead", s.IAM[role][i], show(role))
		}
	}
}

func exclusiveUnmanaged(s *subject) {
	if s.ExclusiveInvokers && s.Unmanaged.Covers(fieldpath.Path{fleet.InvokersField, ""}) {
		s.reportf(at("exclusiveInvokers"), "exclusiveInvokers can remove no one while invokers is unmanaged; remove one of the two")
	}
}
