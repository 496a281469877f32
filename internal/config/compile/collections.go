package compile

import (
	"slices"

	"github.com/runcue/runcue/internal/api/kind"
)

// A collection is a top-level field that maps keys to entries.
// There is one for each kind, and the external collection lists services that runcue does not deploy.
const externalCollection = "external"

var (
	collections   = append(deployedCollections(), externalCollection)
	addressFields = []string{"name", "project", "projectNumber", "region"}
	fleetFields   = append([]string{"fleet", "project", "projectNumber", "region", "skipRules", "pinImages", "waves"}, collections...)
)

func deployedCollections() (names []string) {
	for _, k := range kind.All {
		names = append(names, k.Collection)
	}
	return names
}

// deployedKind returns the kind that runcue deploys from the collection, or nil.
func deployedKind(collection string) *kind.Kind {
	if i := slices.Index(deployedCollections(), collection); i >= 0 {
		return kind.All[i]
	}
	return nil
}

// kindIn returns the kind of a collection's entries, or nil if the field is not a collection.
func kindIn(collection string) *kind.Kind {
	if collection == externalCollection {
		return kind.Service
	}
	return deployedKind(collection)
}
