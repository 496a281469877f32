package compile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/diag"
)

// foreignFields maps field names from Knative, gcloud and Terraform to the API's names. Its keys are normalized with diag.Fold.
var foreignFields = map[string]string{
	"concurrency":          "maxInstanceRequestConcurrency",
	"containerconcurrency": "maxInstanceRequestConcurrency",
	"serviceaccountname":   "serviceAccount",
	"timeoutseconds":       "timeout",
	"location":             "region",
	"projectid":            "project",
	"namespace":            "project",
	"maxscale":             "maxInstanceCount",
	"maxinstances":         "maxInstanceCount",
	"minscale":             "minInstanceCount",
	"mininstances":         "minInstanceCount",
	"spec":                 "template",
	"valuefrom":            "valueSource",
	"revisionname":         "revision",
	"latestrevision":       "type",
	"secretname":           "secret",
	"cputhrottling":        "cpuIdle",
	"cpu":                  "limits",
	"memory":               "limits",
	"requests":             "limits",
	"port":                 "containerPort",
	"environment":          "env",
	"deletionprotection":   "preventDelete",
	"allowunauthenticated": "invokers",
	"schedule":             "cron",
	"httpmethod":           "method",
	"uri":                  "path",
	"url":                  "path",
	"pushendpoint":         "path",
	"tasks":                "taskCount",
	"tasktimeout":          "timeout",
	"backofflimit":         "maxRetries",
	"instances":            "manualInstanceCount",
}

// foreignValues is like foreignFields, for enum values that cannot be matched by their suffix.
var foreignValues = map[string]string{
	"internal":                      "INGRESS_TRAFFIC_INTERNAL_ONLY",
	"internalandcloudloadbalancing": "INGRESS_TRAFFIC_INTERNAL_LOAD_BALANCER",
	"all":                           "ALL_TRAFFIC",
}

// missingFromClient maps each field that the v2 API has and Google's Go client library lacks to its path.
// Its keys are normalized with diag.Fold.
var missingFromClient = map[string]string{
	"terminationgraceperiod":        "template.terminationGracePeriod",
	"terminationgraceperiodseconds": "template.terminationGracePeriod",
	"prioritytier":                  "template.priorityTier",
	"successthreshold":              "readinessProbe.successThreshold",
}

// missingFromMessage is like missingFromClient, for names that the library does have in other messages.
var missingFromMessage = map[protoreflect.Name]map[string]string{
	"Container": {"buildconfig": "a container's buildConfig"},
	"WorkerPoolScaling": {
		"scalingmode": "scaling.scalingMode", "cpuscaling": "scaling.cpuScaling",
		"mininstancecount": "scaling.minInstanceCount", "maxinstancecount": "scaling.maxInstanceCount",
	},
}

const oneForEachRegion = "; declare a service for each region, as in " +
	"`for r in [...] {services: \"web-\\(r)\": {name: \"web\", region: r}}`"

// topLevelHint returns the advice for an unknown top-level field.
func topLevelHint(word string) string {
	if word == "regions" {
		return oneForEachRegion
	}
	if hint := suggestAmong(word, fleetFields); hint != "" {
		return hint
	}
	const helper = "start the name of a helper with _ or #"
	for _, k := range kind.All {
		if find(k, k.Descriptor(), word) != nil {
			return "; if it belongs to a " + k.Noun + ", nest it with { }, because indentation has no meaning; otherwise, " + helper
		}
	}
	return "; " + helper
}

// suggestAmong proposes one of the names for an unknown field, or returns "".
func suggestAmong(word string, names []string) string {
	if name := foreignFields[diag.Fold(word)]; slices.Contains(names, name) {
		return diag.Propose(name)
	}
	return diag.DidYouMean(word, names)
}

// unknownField returns the error message for a field that the message at the parent path does not have.
// The field may be misspelled, come from another tool, or be at the wrong level.
func unknownField(k *kind.Kind, message protoreflect.MessageDescriptor, parent fieldpath.Path, word string) string {
	folded := diag.Fold(word)
	if path := cmp.Or(missingFromClient[folded], missingFromMessage[message.Name()][folded]); path != "" {
		return fmt.Sprintf("remove %s: the v2 API has %s, but Google's client library for Go lacks it, so runcue cannot send it", word, path)
	}
	unknown, names := fmt.Sprintf("unknown field %q", word), fieldNames(k, message)
	translated := cmp.Or(foreignFields[diag.Fold(word)], word)
	if name := cmp.Or(matchFolded(word, names), matchFolded(translated, names)); name != "" {
		return unknown + diag.Propose(name)
	}
	if word == "regions" && message == k.Descriptor() {
		return unknown + oneForEachRegion
	}
	if others := kindsWith(word); message == k.Descriptor() && others != "" {
		return fmt.Sprintf("%s; a %s has none, only %s", unknown, k.Noun, others)
	}
	if path := find(k, message, translated); path != nil {
		return unknown + diag.Propose(parent.Child(path...).String())
	}
	if near := diag.DidYouMean(word, names); near != "" {
		return unknown + near
	}
	if path := find(k, k.Descriptor(), translated); path != nil {
		return fmt.Sprintf("%s; did you mean the %s's %q?", unknown, k.Noun, path.String())
	}
	if len(names) > maxListed {
		return unknown
	}
	return unknown + "; the fields here are " + strings.Join(names, ", ")
}

// kindsWith names the kinds that have one of runcue's own fields, as in "a service or a job", or returns "".
func kindsWith(ownField string) string {
	var nouns []string
	for _, k := range kind.All {
		if k.HasOwn(ownField) {
			nouns = append(nouns, "a "+k.Noun)
		}
	}
	return strings.Join(nouns, " or ")
}

// maxListed is the maximum number of field names that an error message lists.
const maxListed = 7

// fieldNames returns the names that may be written in a message.
func fieldNames(k *kind.Kind, message protoreflect.MessageDescriptor) []string {
	var names []string
	if message == k.Descriptor() {
		names = slices.Concat(addressFields, k.OwnFields)
	}
	for _, f := range kind.Fields(message) {
		if f.Refusal == "" && !slices.Contains(names, f.JSONName()) {
			names = append(names, f.JSONName())
		}
	}
	return names
}

// matchFolded returns the name that differs from word only in case and separators, or "".
func matchFolded(word string, names []string) string {
	if i := slices.IndexFunc(names, func(name string) bool { return diag.Fold(name) == diag.Fold(word) }); i >= 0 {
		return names[i]
	}
	return ""
}

// find returns the shortest path from the message to a field that matchFolded accepts, or nil.
func find(k *kind.Kind, message protoreflect.MessageDescriptor, word string) fieldpath.Path {
	type place struct {
		path    fieldpath.Path
		message protoreflect.MessageDescriptor
	}
	queue := []place{{nil, message}}
	for len(queue) > 0 {
		here := queue[0]
		queue = queue[1:]
		if name := matchFolded(word, fieldNames(k, here.message)); name != "" {
			return here.path.Child(name)
		}
		for _, f := range kind.Fields(here.message) {
			if f.Refusal != "" || f.Nested() == nil {
				continue
			}
			path := here.path.Child(f.JSONName())
			if f.Keyed {
				path = append(path, "NAME")
			} else if f.IsList() {
				path = append(path, "0")
			}
			queue = append(queue, place{path, f.Nested()})
		}
	}
	return nil
}

// suggestValue proposes a value of the enum, or else lists them all.
func suggestValue(enum protoreflect.EnumDescriptor, word string) string {
	choices, folded := kind.Choices(enum), diag.Fold(word)
	for _, choice := range choices {
		number := enum.Values().ByName(protoreflect.Name(choice)).Number()
		if choice == foreignValues[folded] || word == fmt.Sprint(number) || len(folded) > 1 && strings.HasSuffix(diag.Fold(choice), folded) {
			return diag.Propose(choice)
		}
	}
	return cmp.Or(diag.DidYouMean(word, choices), "; use one of "+strings.Join(choices, ", "))
}
