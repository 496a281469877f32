package engine

import (
	"cmp"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/convert/document"
	"github.com/runcue/runcue/internal/convert/knative"
	"github.com/runcue/runcue/internal/diag"
)

// An ExportFormat is an output format of export.
type ExportFormat string

// The export formats.
const (
	ExportYAML    ExportFormat = "yaml"
	ExportJSON    ExportFormat = "json"
	ExportKnative ExportFormat = "knative"
)

const (
	ruleExportNumber  = "export-number"
	ruleExportKnative = "export-knative"
)

// Exported holds one document for each selected resource, sorted by key.
type Exported struct {
	format ExportFormat
	keys   []string
	docs   []*document.Node
}

// Export vets the configuration and renders the selected resources, offline. The
// result is nil if there are errors.
func Export(config Config, selection Selection, format ExportFormat) (*Exported, diag.List) {
	c := compileFleet(config, selection, needRules)
	diags := c.diags
	if diags.HasErrors() {
		return nil, diags
	}

	out := &Exported{format: format, keys: c.selected}
	needed := c.numbersInPayloads()
	numbers := knownNumbers(c.fleet)
	for _, key := range c.selected {
		s := c.fleet.Resource(key)
		if projects := needed[key]; len(projects) > 0 {
			diags.Errorf(ruleExportNumber, s.Source.Locate(nil), key,
				"depends on the number of project %s, which export cannot look up; declare projectNumber", strings.Join(projects, " and "))
		}
		doc, err := exportDocument(s, format, numbers, &diags)
		if err != nil {
			diags.Errorf("", s.Source.Locate(nil), key, "%v", err)
		}
		out.docs = append(out.docs, doc)
	}
	if diags.HasErrors() {
		return nil, diags
	}
	return out, diags
}

// numbersInPayloads returns, for each resource, the projects whose unknown numbers it depends on.
// Exports omit schedules, so a resource with schedules is included only if its payload changes when the numbers do.
func (c compiled) numbersInPayloads() map[string][]string {
	needed := c.from.source.NeededNumbers(c.configured)
	otherNumbers := map[string]string{}
	for _, projects := range needed {
		for _, project := range projects {
			otherNumbers[project] = cmp.Or(otherNumbers[project], strconv.Itoa(1e8+len(otherNumbers)))
		}
	}
	other := sync.OnceValue(func() *fleet.Fleet { return c.from.compile(otherNumbers).fleet })
	maps.DeleteFunc(needed, func(key string, _ []string) bool {
		res := c.fleet.Resource(key)
		if len(res.Schedules)+len(res.Subscriptions) == 0 || other() == nil {
			return false
		}
		changed := other().Resource(key)
		return changed != nil && proto.Equal(res.Payload(), changed.Payload())
	})
	return needed
}

// knownNumbers returns the project numbers that are declared for resources or for external services.
func knownNumbers(f *fleet.Fleet) map[string]string {
	numbers := declaredNumbers(f)
	for _, e := range f.External {
		if !e.NumberIsPlaceholder {
			numbers[e.Project] = e.Number
		}
	}
	return numbers
}

func exportDocument(s *fleet.Resource, format ExportFormat, numbers map[string]string, diags *diag.List) (*document.Node, error) {
	payload := s.Payload()
	meaning.Scope{Project: s.Project}.ExpandAccount(kind.WorkloadOf(payload))
	if format != ExportKnative {
		return document.FromMessage(payload)
	}
	for _, own := range []struct {
		field   string
		set     bool
		instead string
	}{
		{"invokers", len(s.Invokers) > 0, "grant roles/run.invoker another way"},
		{"allowCallers", s.AllowCallers, "grant roles/run.invoker another way"},
		{"exclusiveInvokers", s.ExclusiveInvokers, "remove the other invokers another way"},
		{"iam", len(s.IAM) > 0, "grant those roles another way"},
		{"subscriptions", len(s.Subscriptions) > 0, "make the Pub/Sub subscriptions another way"},
		{"dependsOn", len(s.DependsOn) > 0, "deploy the files in the order that `runcue graph` shows"},
		{"preventDelete", s.PreventDelete, "other tools can delete the " + s.Kind.Noun},
		{"schedules", len(s.Schedules) > 0, "make the Cloud Scheduler jobs another way"},
		{"canary", s.Canary != nil, "deploying this file gives the new revision its traffic at once"},
		{"runOn", s.RunOn != "", "run the job yourself, with `gcloud run jobs execute --wait`"},
		{"unmanaged", len(s.Unmanaged) > 0, "deploying this file overwrites those fields"},
	} {
		if own.set {
			pos := s.Source.Locate(fieldpath.Path{own.field})
			diags.Warnf(ruleExportKnative, pos, s.Key, "Knative YAML has no place for %s; %s", own.field, own.instead)
		}
	}
	unnumbered := knative.NumberSecrets(payload, s.Project, numbers)
	doc, losses, err := knative.Encode(s.ID, payload)
	for _, loss := range slices.Concat(unnumbered, losses) {
		*diags = append(*diags, diag.Diagnostic{
			Severity: loss.Severity, Rule: ruleExportKnative, Pos: s.Source.Locate(loss.Path), Service: s.Key, Message: loss.Message,
		})
	}
	return doc, err
}

// Bytes returns all the documents as a YAML stream or a JSON array.
func (e *Exported) Bytes() ([]byte, error) {
	if e.format == ExportJSON {
		return document.ListOf(e.docs...).IndentedJSON()
	}
	return document.YAML(e.docs...)
}

// Save writes each document to KEY.yaml or KEY.json in dir, replacing any earlier export.
// If any file cannot be written, the existing files are left unchanged.
func (e *Exported) Save(dir string) error {
	files := make([]outputFile, len(e.docs))
	for i, doc := range e.docs {
		data, extension, err := e.encode(doc)
		if err != nil {
			return err
		}
		// A key may contain any character, including a slash.
		files[i] = outputFile{filepath.Join(dir, url.QueryEscape(e.keys[i])+extension), data}
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	return replaceFiles(files)
}

func (e *Exported) encode(doc *document.Node) (data []byte, extension string, err error) {
	if e.format == ExportJSON {
		data, err = doc.IndentedJSON()
		return data, ".json", err
	}
	data, err = document.YAML(doc)
	return data, ".yaml", err
}
