package engine

import "github.com/runcue/runcue/internal/config/scaffold"

// Init starts a fleet in the directory, or refreshes the schema of one that is there.
func Init(dir string) ([]scaffold.File, error) { return scaffold.Write(dir) }
