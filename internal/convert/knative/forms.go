package knative

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/runcue/runcue/internal/convert/document"
)

// A form converts a value between Knative and v2. A nil result means that there is nothing to store.
// An error's text describes the values that the Knative form accepts.
type form interface {
	read(v1 *document.Node) (*document.Node, error)
	write(v2 *document.Node) (*document.Node, error)
}

// text is a scalar that the Knative form stores as a string.
type text struct{}

func (text) read(n *document.Node) (*document.Node, error)  { return n, nil }
func (text) write(n *document.Node) (*document.Node, error) { return document.Text(n.Text), nil }

// enum pairs Knative values with v2 values. If two Knative values map to the same v2 value, write uses the first.
type enum [][2]string

func (e enum) read(n *document.Node) (*document.Node, error)  { return e.translate(n, 0, 1) }
func (e enum) write(n *document.Node) (*document.Node, error) { return e.translate(n, 1, 0) }

func (e enum) translate(n *document.Node, from, to int) (*document.Node, error) {
	var words []string
	for _, pair := range e {
		if strings.EqualFold(pair[from], n.Scalar()) {
			return document.Text(pair[to]), nil
		}
		words = append(words, pair[from])
	}
	return nil, errors.New("one of " + strings.Join(slices.Compact(words), ", "))
}

// commas is a list that the Knative form stores as a comma-separated string.
type commas struct{}

func (commas) read(n *document.Node) (*document.Node, error) {
	if !n.IsScalar() {
		return n, nil
	}
	return document.Texts(split(n.Text)), nil
}

func (commas) write(n *document.Node) (*document.Node, error) {
	var items []string
	for _, item := range n.Items {
		items = append(items, item.Text)
	}
	joined := strings.Join(items, ",")
	if !slices.Equal(split(joined), items) {
		return nil, errors.New("items that are not empty and have no comma or outer space")
	}
	return document.Text(joined), nil
}

func split(list string) []string {
	var items []string
	for item := range strings.SplitSeq(list, ",") {
		item = strings.TrimSpace(item)
		if item != "" {
			items = append(items, item)
		}
	}
	return items
}

// embedded is a list or a mapping that the Knative form stores as JSON in a string.
type embedded struct{}

func (embedded) read(n *document.Node) (*document.Node, error) {
	if value, ok := document.Embedded(n); ok && !value.IsScalar() {
		return value, nil
	}
	return nil, errors.New("a list or a mapping in JSON")
}

func (embedded) write(n *document.Node) (*document.Node, error) { return document.Text(n.JSON()), nil }

// interfaces is the list of network interfaces, whose tags may be joined by commas.
type interfaces struct{ embedded }

func (i interfaces) read(n *document.Node) (*document.Node, error) {
	list, err := i.embedded.read(n)
	for _, item := range list.Elements() {
		if tags := item.Get("tags"); tags.IsScalar() {
			item.Put(document.Texts(split(tags.Text)), "tags")
		}
	}
	return list, err
}

// functionTarget is a function's name. gcloud may store it in a JSON mapping keyed by container name.
type functionTarget struct{ text }

func (functionTarget) read(n *document.Node) (*document.Node, error) {
	byContainer, _ := document.Embedded(n)
	switch targets := byContainer.Entries(); {
	case len(targets) == 0 || n.IsScalar() && !strings.HasPrefix(n.Text, "{"):
		return n, nil
	case len(targets) == 1:
		return targets[0].Value, nil
	}
	return nil, errors.New("the target of one container")
}

// duration is a duration that the Knative form stores as a whole number of units.
type duration struct {
	unit   time.Duration
	quoted bool
}

func (d duration) read(n *document.Node) (*document.Node, error) {
	written := strings.TrimSpace(n.Scalar())
	length, err := time.ParseDuration(written)
	count, countErr := strconv.ParseInt(written, 10, 32)
	if countErr == nil && max(count, -count) < math.MaxInt64/int64(d.unit) {
		length, err = time.Duration(count)*d.unit, nil
	}
	if err != nil {
		return nil, errors.New("a whole number")
	}
	return document.Text(strconv.FormatFloat(length.Seconds(), 'f', -1, 64) + "s"), nil
}

func (d duration) write(n *document.Node) (*document.Node, error) {
	length, err := time.ParseDuration(n.Text)
	if err != nil || length%d.unit != 0 {
		return nil, errors.New("a multiple of " + strconv.Itoa(int(d.unit.Seconds())) + "s")
	}
	count := strconv.FormatInt(int64(length/d.unit), 10)
	if d.quoted {
		return document.Text(count), nil
	}
	return document.Bare(count), nil
}

// policy is the choice of a Binary Authorization policy: "default", or its name.
type policy struct{}

func (policy) read(n *document.Node) (*document.Node, error) {
	choice := document.NewMap()
	if n.Scalar() == "default" {
		choice.Put(document.Bare("true"), "useDefault")
	} else {
		choice.Put(n, "policy")
	}
	return choice, nil
}

func (policy) write(n *document.Node) (*document.Node, error) {
	if n.Get("useDefault").Scalar() == "true" {
		return document.Text("default"), nil
	}
	if n.Get("policy").Scalar() == "default" {
		return nil, errors.New("useDefault, or a policy's full name")
	}
	return n.Get("policy"), nil
}

// allocation converts between Knative's latestRevision boolean and the v2 allocation type.
type allocation struct{ enumPrefix string }

func (a allocation) words() enum {
	return enum{{"true", a.enumPrefix + "LATEST"}, {"false", a.enumPrefix + "REVISION"}}
}

func (a allocation) read(n *document.Node) (*document.Node, error) { return a.words().read(n) }

func (a allocation) write(n *document.Node) (*document.Node, error) {
	if latest, err := a.words().write(n); latest.Scalar() != "true" {
		return nil, err // revisionName already implies latestRevision: false
	}
	return document.Bare("true"), nil
}
