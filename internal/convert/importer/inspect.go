package importer

import (
	"cmp"
	"regexp"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/convert/document"
	"github.com/runcue/runcue/internal/diag"
	"github.com/runcue/runcue/internal/secret"
)

// warnIfRefused warns about values that will prevent the resource's CUE from compiling.
func (s *resource) warnIfRefused(diags *diag.List) {
	if addr.SpansRegions(s.Region) {
		diags.Warnf(document.RuleValue, s.find(s.Region), s.key, "change the region %q in the CUE: %s", s.Region, kind.MultiRegionRefusal)
	}
	s.checkFields(s.spec.ProtoReflect(), nil, diags)
}

// checkFields warns about each disallowed field that is set and each required field that is missing, at any depth.
func (s *resource) checkFields(m protoreflect.Message, path fieldpath.Path, diags *diag.List) {
	for _, f := range kind.Fields(m.Descriptor()) {
		present, value, below := m.Has(f.FieldDescriptor), m.Get(f.FieldDescriptor), path.Child(f.JSONName())
		switch {
		case !present && f.Required:
			diags.Warnf(document.RuleValue, s.pos, s.key, "%s is required but missing; add it to the CUE", below)
		case present && f.Refusal != "":
			diags.Warnf(document.RuleValue, s.pos, s.key, "remove %s from the CUE: %s", below, f.Refusal)
		case !present || f.Nested() == nil:
		case f.IsList():
			for i := range value.List().Len() {
				item := value.List().Get(i).Message()
				s.checkFields(item, below.Child(kind.Segment(item.Interface(), i)), diags)
			}
		default:
			s.checkFields(value.Message(), below, diags)
		}
	}
}

// inspect warns about placeholders and credentials, which should not be committed.
func (s *resource) inspect(diags *diag.List) {
	s.inspectValue("", document.Texts([]string{s.Name, s.Project, s.Region}), diags)
	s.inspectValue("", s.body, diags)
	for _, n := range s.attachmentNodes() {
		s.inspectValue("", n, diags)
	}
}

// inspectValue inspects n and its children. name is the node's name if the user chose it, as for an env var or a
// header, and otherwise "". Only such a name can indicate a credential.
func (s *resource) inspectValue(name string, n *document.Node, diags *diag.List) {
	if n.Is(document.String) {
		s.inspectText(name, n, n.Text, diags)
	}
	for _, item := range n.Items {
		s.inspectValue("", item, diags)
	}
	for _, f := range n.Fields {
		switch {
		case n.Name == "headers":
			s.inspectValue(f.Key, f.Value, diags)
		case f.Key == "value":
			s.inspectValue(n.Get("name").Scalar(), f.Value, diags)
		case (f.Key == "command" || f.Key == "args") && f.Value.Is(document.List):
			variables := envNames(n)
			for _, word := range f.Value.Items {
				s.inspectText("", word, unbrace(word.Text, variables), diags)
			}
		case n.Name == "env" || n.Name == "environmentVariables":
			s.inspectValue(f.Key, f.Value, diags)
		default:
			s.inspectValue("", f.Value, diags)
		}
	}
}

// inspectText checks the text, and reports at the node that it came from.
func (s *resource) inspectText(name string, n *document.Node, text string, diags *diag.List) {
	placeholder := document.Placeholder(text)
	if placeholder != "" && !s.observed() && !secret.InValue(placeholder) {
		diags.Warnf(rulePlaceholder, cmp.Or(s.texts[n.Text], s.find(placeholder)), s.key,
			"%s looks like a placeholder and is kept as text; put a value or a CUE tag in its place", placeholder)
	}
	if secret.Likely(name, strings.ReplaceAll(text, placeholder, "")) {
		diags.Warnf(ruleCredential, s.find(n.Text), s.key,
			"%s looks like a credential and is written as it is; move it to Secret Manager before you commit", cmp.Or(name, n.Name))
	}
}

// envNames returns the variables that are set when a container runs.
func envNames(container *document.Node) map[string]bool {
	names := map[string]bool{"PORT": true, "K_SERVICE": true, "K_REVISION": true, "K_CONFIGURATION": true}
	for _, name := range []string{"JOB", "EXECUTION", "TASK_INDEX", "TASK_ATTEMPT", "TASK_COUNT", "WORKER_POOL", "REVISION"} {
		names["CLOUD_RUN_"+name] = true
	}
	for _, f := range container.Get("env").Entries() {
		names[f.Key] = true
	}
	for _, item := range container.Get("env").Elements() {
		names[item.Get("name").Scalar()] = true
	}
	return names
}

var bracedVariable = regexp.MustCompile(`\$\{\w+\}`)

// unbrace rewrites ${NAME} as $NAME for each of the variables, so that a script's use of a variable is not reported as a placeholder.
func unbrace(script string, variables map[string]bool) string {
	return bracedVariable.ReplaceAllStringFunc(script, func(braced string) string {
		if name := strings.Trim(braced, "${}"); variables[name] {
			return "$" + name
		}
		return braced
	})
}
