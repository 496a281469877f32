package knative

import (
	"slices"
	"strconv"
	"strings"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/convert/document"
	"github.com/runcue/runcue/internal/diag"
)

const (
	cpuThrottling    = run + "cpu-throttling"
	baseImages       = run + "base-images"
	baseImageRuntime = run + "linux-base-image-update"
)

// A spread is a template annotation whose value v2 spreads over several containers or volumes.
type spread struct {
	key  string
	read func(*reader, *document.Node, kind.Workload)
	// write returns the annotation's value, or "", and clears the v2 fields that it represents.
	write func(*writer, kind.Workload) string
}

func spreadsOf(k *kind.Kind) []spread {
	all := []spread{
		{run + "startup-cpu-boost", readBoost, writeBoost},
		{run + "cloudsql-instances", readCloudSQL, writeCloudSQL},
		{run + "secrets", readSecretAliases, writeSecretAliases},
		byContainer(run+"container-dependencies", readDependencies, writeDependencies),
		byContainer(baseImages, readBaseImage, writeBaseImage),
		byContainer(run+"sources", readSource, writeSource),
	}
	if k.HasCPUIdle {
		return slices.Insert(all, 0, spread{cpuThrottling, readThrottling, writeThrottling})
	}
	return all
}

func (w *writer) containerPath(c *runpb.Container, index int, below ...string) fieldpath.Path {
	return w.kind.ContainerPath(kind.Segment(c, index), below...)
}

func readThrottling(r *reader, n *document.Node, t kind.Workload) {
	if idle, ok := r.Bool(n); ok {
		r.setCPUIdle(t, idle)
	}
}

// ensureResources returns a container's resources. If the container has none, it first sets them to the equivalent explicit value.
func (r *reader) ensureResources(c *runpb.Container) *runpb.ResourceRequirements {
	if c.Resources == nil {
		c.Resources = meaning.ImpliedResources(r.kind)
	}
	return c.Resources
}

func (r *reader) setCPUIdle(t kind.Workload, idle bool) {
	for _, c := range t.GetContainers() {
		if meaning.CPUIdle(c) != idle {
			r.ensureResources(c).CpuIdle = idle
		}
	}
}

func writeThrottling(w *writer, t kind.Workload) string {
	throttling := w.forAll(t, "cpuIdle", "false", func(c *runpb.Container) bool { return !meaning.CPUIdle(c) })
	for _, c := range t.GetContainers() {
		if c.Resources != nil {
			c.Resources.CpuIdle = false
		}
	}
	return throttling
}

func readBoost(r *reader, n *document.Node, t kind.Workload) {
	boost, _ := r.Bool(n)
	if !boost {
		return
	}
	for _, c := range t.GetContainers() {
		r.ensureResources(c).StartupCpuBoost = true
	}
}

func writeBoost(w *writer, t kind.Workload) string {
	boost := w.forAll(t, "startupCpuBoost", "true", func(c *runpb.Container) bool { return c.GetResources().GetStartupCpuBoost() })
	for _, c := range t.GetContainers() {
		if c.Resources != nil {
			c.Resources.StartupCpuBoost = false
		}
	}
	return boost
}

// forAll returns value if has is true for any container, and otherwise "". It warns if the containers disagree.
func (w *writer) forAll(t kind.Workload, field, value string, has func(*runpb.Container) bool) string {
	containers := t.GetContainers()
	i := slices.IndexFunc(containers, has)
	if i < 0 {
		return ""
	}
	if slices.ContainsFunc(containers, func(c *runpb.Container) bool { return !has(c) }) {
		w.lose(diag.Warning, w.containerPath(containers[i], i, "resources", field),
			"Knative YAML has one %s for all containers, so they all get %s", field, value)
	}
	return value
}

// byContainer returns the spread for an annotation whose value is JSON keyed by container name.
func byContainer(key string, read func(*reader, *document.Node, *runpb.Container), write func(*runpb.Container) *document.Node) spread {
	readAll := func(r *reader, n *document.Node, t kind.Workload) {
		entries, ok := document.Embedded(n)
		if !ok || !entries.Is(document.Map) {
			r.Mismatch(n, "a mapping in JSON, keyed by container name")
			return
		}
		for _, f := range entries.Fields {
			if c := containerNamed(t, f.Key); c != nil {
				f.Value.Name = key
				read(r, f.Value, c)
			} else {
				r.Drop(n, "%q has an entry for %q, which is left out because no container has that name", key, f.Key)
			}
		}
	}
	writeAll := func(w *writer, t kind.Workload) string {
		entries := document.NewMap()
		for i, c := range t.GetContainers() {
			value := write(c)
			if value != nil && containerNamed(t, c.GetName()) != c {
				w.lose(diag.Error, w.containerPath(c, i), "Knative YAML finds this container by name in %s; give it a name of its own", key)
			} else if value != nil {
				entries.Put(value, c.GetName())
			}
		}
		if entries.IsEmpty() {
			return ""
		}
		return entries.JSON()
	}
	return spread{key, readAll, writeAll}
}

// containerNamed returns the container with the given name, or nil. If there is only one container, the empty name also matches it.
func containerNamed(t kind.Workload, name string) *runpb.Container {
	for _, c := range t.GetContainers() {
		if c.GetName() == name || name == "" && len(t.GetContainers()) == 1 {
			return c
		}
	}
	return nil
}

func readDependencies(r *reader, n *document.Node, c *runpb.Container) {
	entry := document.NewMap()
	entry.Put(r.convert(n, commas{}), "dependsOn")
	r.Message(entry, c)
}

func writeDependencies(c *runpb.Container) *document.Node {
	names := c.DependsOn
	c.DependsOn = nil
	if len(names) == 0 {
		return nil
	}
	return document.Texts(names)
}

func readBaseImage(r *reader, n *document.Node, c *runpb.Container) {
	entry := document.NewMap()
	entry.Put(n, "baseImageUri")
	r.Message(entry, c)
}

func writeBaseImage(c *runpb.Container) *document.Node {
	image := c.BaseImageUri
	c.BaseImageUri = ""
	if image == "" {
		return nil
	}
	return document.Text(image)
}

func readSource(r *reader, n *document.Node, c *runpb.Container) {
	location, isStorage := strings.CutPrefix(n.Scalar(), "gs://")
	if !isStorage {
		r.Mismatch(n, "gs://BUCKET/OBJECT for each container")
		return
	}
	source := &runpb.SourceCode_CloudStorageSource{}
	if i := strings.LastIndexByte(location, '#'); i >= 0 {
		if generation, err := strconv.ParseInt(location[i+1:], 10, 64); err == nil {
			location, source.Generation = location[:i], generation
		}
	}
	source.Bucket, source.Object, _ = strings.Cut(location, "/")
	c.SourceCode = &runpb.SourceCode{SourceType: &runpb.SourceCode_CloudStorageSource_{CloudStorageSource: source}}
}

func writeSource(c *runpb.Container) *document.Node {
	source := c.GetSourceCode().GetCloudStorageSource()
	if source == nil {
		return nil
	}
	c.SourceCode = nil
	location := "gs://" + source.GetBucket() + "/" + source.GetObject()
	if source.GetGeneration() != 0 {
		location += "#" + strconv.FormatInt(source.GetGeneration(), 10)
	}
	return document.Text(location)
}
