package importer

import (
	"cmp"
	"strings"

	"github.com/runcue/runcue/internal/convert/document"
)

const importLive = "import the live service instead, with runcue import --project PROJECT --region REGION"

// otherFormats are the kinds, by API group, in which other tools describe a Cloud Run service.
var otherFormats = map[string]string{
	"run.cnrm.cloud.google.com RunService": "Config Connector",
	"cloudrun.gcp.upbound.io Service":      "Crossplane",
	"cloudrun.gcp.upbound.io V2Service":    "Crossplane",
	"cloudrun.gcp.m.upbound.io Service":    "Crossplane",
	"cloudrun.gcp.m.upbound.io V2Service":  "Crossplane",
}

// whySkipped explains a document that is neither a Knative service nor a v2 one.
func whySkipped(doc *document.Node) string {
	version, kind := doc.Get("apiVersion").Scalar(), doc.Get("kind").Scalar()
	what := "skipped this " + cmp.Or(strings.TrimSpace(version+" "+kind), "document")
	group, _, _ := strings.Cut(version, "/")
	tool := otherFormats[group+" "+kind]
	if doc.Get("terraform_version") != nil || doc.Get("resource").Is(document.Map) { // a state, a plan or a .tf.json file
		tool = "Terraform"
	}
	if tool == "" {
		return what + ", which is not a Cloud Run service"
	}
	return what + ": " + notRead(tool)
}

func notRead(tool string) string { return tool + "'s format is not read; " + importLive }
