// Command gen generates the part of the schema that mirrors the Cloud Run API, from the API's descriptors
// and the field docs in docs.txt.
package main

import (
	"fmt"
	"os"
)

func main() {
	source, err := generate()
	if err == nil {
		err = os.WriteFile(output, source, 0o644)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "gen:", err)
		os.Exit(1)
	}
}
