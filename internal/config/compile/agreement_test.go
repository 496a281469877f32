package compile_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/cuecontext"
	"cuelang.org/go/cue/load"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/config/graph"
	"github.com/runcue/runcue/internal/config/rules"
	"github.com/runcue/runcue/internal/config/scaffold"
)

// probes are values of every kind. Each field is tried with all of them.
var probes = []string{
	`"5s"`, `"7"`, `1`, `0.5`, `true`, `null`, `{}`, `[]`, `["a"]`, `[1]`, `{a: "b"}`, `{a: 1}`, `{a: true}`, `99999999999`,
}

// samples returns CUE bodies for a message that set each field, at any depth, to valid and invalid values.
// Each message type is visited once.
func samples(message protoreflect.MessageDescriptor, seen map[protoreflect.FullName]bool) []string {
	if seen[message.FullName()] {
		return nil
	}
	seen[message.FullName()] = true
	bodies := []string{"{}", with(message, "noSuchField", "1")}
	for _, f := range kind.Fields(message) {
		values := slices.Clone(probes)
		switch {
		case f.Refusal != "":
			values = []string{`"a"`, `1`, `true`, `{}`, `[]`}
		case f.Enum() != nil:
			values = append(values, fmt.Sprintf("%q", kind.Choices(f.Enum())[0]), fmt.Sprintf("%q", f.Enum().Values().Get(0).Name()))
		case f.Nested() != nil:
			values = append(values, asValues(f, append(samples(f.Nested(), seen), with(f.Nested(), "", "")))...)
		}
		for _, value := range values {
			bodies = append(bodies, with(message, f.JSONName(), value))
		}
		if oneof := f.ContainingOneof(); oneof != nil && oneof.Fields().Get(0) != f.FieldDescriptor {
			first := kind.Fields(message)[oneof.Fields().Get(0).Index()]
			bodies = append(bodies, with(message, f.JSONName(), valid(f)+", "+first.JSONName()+": "+valid(first)))
		}
	}
	return bodies
}

// asValues converts bodies for the field's message to values of the field, in each form that the field accepts.
func asValues(f kind.Field, bodies []string) []string {
	var values []string
	for i, body := range bodies {
		// The two forms differ only in the name, so the other samples alternate between them.
		both := !strings.Contains(body, ":") || strings.HasPrefix(body, "{name:") && !strings.Contains(body, ",")
		if f.Keyed && (both || i%2 == 0) {
			values = append(values, "{a: "+body+"}")
		}
		switch {
		case !f.IsList():
			values = append(values, body)
		case !f.Keyed || both || i%2 == 1:
			values = append(values, "["+body+"]")
		}
	}
	return values
}

// with returns a body that sets the named field, if any, and the message's other required fields.
func with(message protoreflect.MessageDescriptor, name, value string) string {
	var fields []string
	for _, f := range kind.Fields(message) {
		if f.Required && f.JSONName() != name {
			fields = append(fields, f.JSONName()+": "+valid(f))
		}
	}
	if name != "" {
		fields = append(fields, name+": "+value)
	}
	return "{" + strings.Join(fields, ", ") + "}"
}

func valid(f kind.Field) string {
	switch {
	case f.IsList():
		return "[]"
	case f.Nested() != nil:
		return with(f.Nested(), "", "")
	case f.Kind() == protoreflect.BoolKind:
		return "true"
	}
	return `"a"`
}

// acceptedBy reports, for each body, whether standard CUE accepts it in a directory that init has prepared,
// and whether runcue compiles it. If checkRules is set, it must also pass the rules.
func acceptedBy(t *testing.T, k *kind.Kind, bodies []string, checkRules bool) (stock, ours []bool) {
	t.Helper()
	text := `project: "acme-prod", region: "europe-west1"` + "\n"
	for i, body := range bodies {
		text += fmt.Sprintf("%s: s%d: %s\n", k.Collection, i, body)
	}
	dir := write(t, text)
	if _, err := scaffold.Write(dir); err != nil {
		t.Fatal(err)
	}
	services := cuecontext.New().BuildInstance(load.Instances(nil, &load.Config{Dir: dir})[0]).LookupPath(cue.ParsePath(k.Collection))

	f, diags := mustLoad(t, dir).Compile(nil)
	if checkRules {
		diags = append(diags, rules.Check(f, graph.Build(f))...)
	}
	refused := map[string]bool{}
	for _, d := range diags {
		refused[d.Service] = refused[d.Service] || d.Severity == "error"
	}
	for i := range bodies {
		key := fmt.Sprint("s", i)
		stock = append(stock, services.LookupPath(cue.ParsePath(key)).Validate(cue.Concrete(true)) == nil)
		ours = append(ours, !refused[key] && f.Resource(key) != nil)
	}
	return stock, ours
}

func agree(t *testing.T, k *kind.Kind, bodies []string, checkRules bool) {
	t.Helper()
	stock, ours := acceptedBy(t, k, bodies, checkRules)
	for i, body := range bodies {
		if stock[i] != ours[i] {
			t.Errorf("%s: cue accepts: %v, runcue accepts: %v", body, stock[i], ours[i])
		}
	}
	if !slices.Contains(stock, true) || !slices.Contains(stock, false) {
		t.Error("the samples are all good or all bad")
	}
}

func TestSchemaAgreesOnShape(t *testing.T) {
	t.Parallel()
	bodies := samples(kind.Service.Descriptor(), map[protoreflect.FullName]bool{})
	for _, probe := range probes {
		for _, own := range append([]string{"project", "region"}, kind.Service.OwnFields...) {
			bodies = append(bodies, "{"+own+": "+probe+"}")
		}
		bodies = append(bodies, `{project: "p`+fmt.Sprint(len(bodies))+`", projectNumber: `+probe+"}",
			"{template: containers: a: env: A: "+probe+"}")
	}
	agree(t, kind.Service, append(bodies,
		`{region: "global"}`, `{region: "-"}`,
		`{template: containers: a: env: A: {secret: "s", version: "1"}}`,
		`{template: containers: a: env: A: {secret: "s", value: "1"}}`,
		`{template: containers: a: env: A: {version: "1"}}`,
		`{template: containers: a: startupProbe: {httpGet: null, tcpSocket: {}, grpc: null}}`,
		`{name: "projects/acme-prod/locations/europe-west1/services/web"}`,
	), false)
}

// The messages that jobs and pools share with services are covered above.
func TestSchemaAgreesOnOtherKinds(t *testing.T) {
	t.Parallel()
	seen := map[protoreflect.FullName]bool{}
	samples(kind.Service.Descriptor(), seen)
	for _, k := range []*kind.Kind{kind.Job, kind.WorkerPool} {
		bodies := samples(k.Descriptor(), seen)
		for _, probe := range append(probes, `"change"`, `"create"`) {
			for _, own := range slices.Concat(kind.Service.OwnFields, []string{"runOn"}) {
				bodies = append(bodies, "{"+own+": "+probe+"}")
			}
		}
		agree(t, k, bodies, false)
	}
}

func TestSchemaAgreesOnSchedules(t *testing.T) {
	t.Parallel()
	var bodies []string
	for _, field := range []string{
		"timeZone", "attemptDeadline", "serviceAccount", "paused", "id", "region", "path", "method", "headers", "body", "noSuchField",
		"retryConfig", "retryConfig: retryCount", "retryConfig: maxDoublings", "retryConfig: maxRetryDuration",
		"retryConfig: minBackoffDuration", "retryConfig: maxBackoffDuration", "description", "args", "env", "env: A",
	} {
		for _, probe := range append(probes, `"GET"`) {
			bodies = append(bodies, fmt.Sprintf(`{schedules: a: {cron: "a", %s: %s}}`, field, probe))
		}
	}
	agree(t, kind.Service, bodies, false)
	agree(t, kind.Job, bodies, false)
}

func TestSchemaAgreesOnSubscriptions(t *testing.T) {
	t.Parallel()
	bodies := []string{`{subscriptions: a: {}}`}
	for _, field := range []string{
		"id", "path", "serviceAccount", "ackDeadlineSeconds", "filter", "enableMessageOrdering", "messageRetentionDuration", "noSuchField",
		"retryPolicy", "retryPolicy: minimumBackoff", "retryPolicy: maximumBackoff", "expirationPolicy", "expirationPolicy: ttl",
		"deadLetterPolicy", "deadLetterPolicy: deadLetterTopic", `deadLetterPolicy: deadLetterTopic: "a", deadLetterPolicy: maxDeliveryAttempts`,
		"noWrapper", "noWrapper: writeMetadata",
	} {
		for _, probe := range probes {
			bodies = append(bodies, fmt.Sprintf(`{subscriptions: a: {topic: "a", %s: %s}}`, field, probe))
		}
	}
	agree(t, kind.Service, bodies, false)
}

// Each hand-written limit in the schema has a runcue rule with the same bounds.
func TestSchemaAgreesOnLimits(t *testing.T) {
	var bodies []string
	for field, values := range map[string][]int{
		`template: containers: app: ports: [{containerPort: %d}]`:        {-1, 0, 1, 65535, 65536},
		`template: containers: app: startupProbe: httpGet: port: %d`:     {-1, 0, 65535, 65536},
		`template: containers: app: startupProbe: tcpSocket: port: %d`:   {-1, 0, 65535, 65536},
		`template: containers: app: livenessProbe: grpc: port: %d`:       {-1, 0, 65535, 65536},
		`traffic: [{percent: %d}, {percent: 100 - %[1]d, tag: "other"}]`: {-1, 0, 100, 101},
		`template: maxInstanceRequestConcurrency: %d`:                    {-1, 0},
		`template: scaling: minInstanceCount: %d`:                        {-1, 0},
		`template: scaling: maxInstanceCount: %d`:                        {-1, 0},
		`scaling: minInstanceCount: %d`:                                  {-1, 0},
		`scaling: maxInstanceCount: %d`:                                  {-1, 0},
		`scaling: {scalingMode: "MANUAL", manualInstanceCount: %d}`:      {-1, 0},
	} {
		for _, value := range values {
			bodies = append(bodies, `{template: containers: app: image: "gcr.io/a/b:1", `+fmt.Sprintf(field, value)+"}")
		}
	}
	agree(t, kind.Service, bodies, true)
}

// A configuration that compiles must produce the same payload when it imports the schema, when it uses
// a definition that extends the schema, and when it is rewritten as the payload's JSON.
func TestEveryFormGivesTheSamePayload(t *testing.T) {
	t.Parallel()
	all := samples(kind.Service.Descriptor(), map[protoreflect.FullName]bool{})
	compileAll := func(head string, bodies map[string]string) map[string]proto.Message {
		for _, key := range slices.Sorted(maps.Keys(bodies)) {
			head += fmt.Sprintf("services: %s: _wrap & %s\n", key, bodies[key])
		}
		f, _ := mustLoad(t, write(t, head)).Compile(nil)
		payloads := map[string]proto.Message{}
		for _, s := range f.Resources {
			payloads[s.Key] = s.Written
		}
		return payloads
	}
	bodies := map[string]string{}
	for i, body := range all {
		bodies[fmt.Sprint("s", i)] = body
	}
	want := compileAll(located+"_wrap: _\n", bodies)
	maps.DeleteFunc(bodies, func(key, _ string) bool { return want[key] == nil })
	asJSON := map[string]string{}
	for key, payload := range want {
		asJSON[key] = protojson.Format(payload)
		if strings.Contains(bodies[key], "[]") {
			delete(asJSON, key) // JSON leaves out an empty field, even a required one
		}
	}

	const imports = `import "runcue.dev/schema"` + "\n" + located
	for form, test := range map[string]struct {
		head   string
		bodies map[string]string
	}{
		"imported": {imports + "_wrap: schema.#Service\n", bodies},
		"extended": {imports + `#Web: schema.#Service & {template?: containers?: _, allowCallers: true}, _wrap: #Web` + "\n", bodies},
		"JSON":     {located + "_wrap: _\n", asJSON},
	} {
		got := compileAll(test.head, test.bodies)
		for key, body := range test.bodies {
			if !proto.Equal(got[key], want[key]) {
				t.Errorf("%s: %s gives %v, want %v", form, body, got[key], want[key])
			}
		}
	}
}

// runcue may skip the schema when services refer to it directly. The result must be the same as when
// they refer to it through a helper field, in which case it is always unified.
func TestSkippingSchemaChangesNothing(t *testing.T) {
	t.Parallel()
	for _, body := range []string{
		`{description: "text", template: containers: app: {ports: [{containerPort: 65535}], env: A: 1}}`,
		`{template: containers: app: ports: [{containerPort: 0}]}`,
		`{template: containers: app: ports: [{containerPort: *70000 | 80}]}`,
		`{template: containers: app: startupProbe: httpGet: port: 65536}`,
		`{template: containers: app: args: _}`,
		`{template: scaling: minInstanceCount: -1}`,
		`{traffic: [{percent: 101}]}`,
		`{ingress: *"nonsense" | "INGRESS_TRAFFIC_ALL"}`,
		`{description: 1 | "one"}`,
		`(*{nope: 1} | {description: "second"})`,
		`{nope: 1}`,
		`{description: services.typo.#url}`,
	} {
		outcome := func(applied string) (payload proto.Message, messages []string) {
			f, diags := mustLoad(t, write(t, `import "runcue.dev/schema"`+"\n"+located+applied+" & "+body)).Compile(nil)
			for _, d := range diags {
				messages = append(messages, d.Message)
			}
			if s := f.Resource("a"); s != nil {
				payload = s.Written
			}
			return payload, messages
		}
		got, gotMessages := outcome("services: a: schema.#Service")
		want, wantMessages := outcome("_schema: schema.#Service, services: a: _schema")
		if !proto.Equal(got, want) || !slices.Equal(gotMessages, wantMessages) {
			t.Errorf("%s gives %v %q, want %v %q", body, got, gotMessages, want, wantMessages)
		}
	}
}
