// Package document reads and writes YAML and JSON. It converts bytes or a protobuf message to a tree that preserves the
// order, text and position of every value, and converts such a tree back. It never guesses the type of a scalar: 1.10
// stays "1.10" until it is decoded into a typed field.
package document

import (
	"iter"
	"slices"

	"github.com/runcue/runcue/internal/diag"
)

// Kind is the shape of a node.
type Kind int

// The kinds. A Literal is a number or a boolean.
const (
	Null Kind = iota
	String
	Literal
	List
	Map
)

// A Node is a YAML or JSON value. A nil Node is an absent value. Get, Take and the read-only methods accept nil.
type Node struct {
	Kind   Kind
	Text   string  // of a scalar, as it was written
	Items  []*Node // of a List
	Fields []Field // of a Map, in order

	// Name is the key under which the value was read, and Pos is its position.
	// Both are kept when a node is moved, so that diagnostics can refer to the source.
	Name string
	Pos  diag.Pos
}

// A Field is one entry of a Map.
type Field struct {
	Key   string
	Value *Node
}

// Text returns a String.
func Text(text string) *Node { return &Node{Kind: String, Text: text} }

// Bare returns a Literal.
func Bare(text string) *Node { return &Node{Kind: Literal, Text: text} }

// ListOf returns a List.
func ListOf(items ...*Node) *Node { return &Node{Kind: List, Items: items} }

// Texts returns a List of Strings.
func Texts(texts []string) *Node {
	list := ListOf()
	for _, text := range texts {
		list.Items = append(list.Items, Text(text))
	}
	return list
}

// NewMap returns an empty Map.
func NewMap() *Node { return &Node{Kind: Map} }

// Is reports whether the node is present and of the kind.
func (n *Node) Is(kind Kind) bool { return n != nil && n.Kind == kind }

// IsScalar reports whether the node is a String or a Literal.
func (n *Node) IsScalar() bool { return n.Is(String) || n.Is(Literal) }

// IsEmpty reports whether the node is absent, null, or an empty string, list or map.
func (n *Node) IsEmpty() bool {
	return n == nil || n.Kind == Null || n.Text == "" && len(n.Items) == 0 && len(n.Fields) == 0
}

// Scalar returns the text of a String or a Literal, or "" for any other node.
func (n *Node) Scalar() string {
	if !n.IsScalar() {
		return ""
	}
	return n.Text
}

// Elements returns the items of a List, or nil for any other node.
func (n *Node) Elements() []*Node {
	if n == nil {
		return nil
	}
	return n.Items
}

// Entries returns a copy of the fields of a Map, or nil for any other node.
func (n *Node) Entries() []Field {
	if n == nil {
		return nil
	}
	return slices.Clone(n.Fields)
}

func (n *Node) index(key string) int {
	if n == nil {
		return -1
	}
	return slices.IndexFunc(n.Fields, func(f Field) bool { return f.Key == key })
}

// Get returns the node at the path, or nil.
func (n *Node) Get(path ...string) *Node {
	for _, key := range path {
		i := n.index(key)
		if i < 0 {
			return nil
		}
		n = n.Fields[i].Value
	}
	return n
}

// Take removes the node at the path and returns it, or nil.
func (n *Node) Take(path ...string) *Node {
	last := len(path) - 1
	parent := n.Get(path[:last]...)
	i := parent.index(path[last])
	if i < 0 {
		return nil
	}
	value := parent.Fields[i].Value
	parent.Fields = slices.Delete(parent.Fields, i, i+1)
	return value
}

// Put stores the value at the path, creating intermediate maps as needed.
// If both the new and the existing value are maps, they are merged. Otherwise the new value replaces the existing one.
func (n *Node) Put(value *Node, path ...string) {
	if len(path) > 1 {
		inner := NewMap()
		inner.Pos = value.Pos
		inner.Put(value, path[1:]...)
		value = inner
	}
	switch i := n.index(path[0]); {
	case i < 0:
		n.Fields = append(n.Fields, Field{path[0], value})
	case value.Is(Map) && n.Fields[i].Value.Is(Map):
		for _, f := range value.Fields {
			n.Fields[i].Value.Put(f.Value, f.Key)
		}
	default:
		n.Fields[i].Value = value
	}
}

// All yields the node and everything in it, parents first.
func (n *Node) All() iter.Seq[*Node] {
	return func(yield func(*Node) bool) { n.walk(yield) }
}

// walk returns false as soon as yield does.
func (n *Node) walk(yield func(*Node) bool) bool {
	if n == nil {
		return true
	}
	if !yield(n) {
		return false
	}
	for _, item := range n.Items {
		if !item.walk(yield) {
			return false
		}
	}
	for _, f := range n.Fields {
		if !f.Value.walk(yield) {
			return false
		}
	}
	return true
}

// Equal reports whether two nodes hold the same value, whatever the order of their keys.
func (n *Node) Equal(m *Node) bool {
	if n == nil || m == nil {
		return n == m
	}
	return n.Kind == m.Kind && n.Text == m.Text && len(n.Fields) == len(m.Fields) &&
		slices.EqualFunc(n.Items, m.Items, (*Node).Equal) &&
		!slices.ContainsFunc(n.Fields, func(f Field) bool { return !f.Value.Equal(m.Get(f.Key)) })
}
