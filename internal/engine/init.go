package engine

import "github.com/runcue/runcue/internal/config/scaffold"

// Init creates a new fleet in dir, or updates the schema of an existing fleet.
func Init(dir string) ([]scaffold.File, error) { return scaffold.Write(dir) }
