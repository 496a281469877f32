package importer

import (
	"cmp"
	"strings"

	"github.com/runcue/runcue/internal/convert/document"
)

const (
	anyKind    = "Cloud Run service, job or worker pool"
	importLive = "import what is live instead, with runcue import --project PROJECT --region REGION"
)

// otherFormats are the API groups in which other tools describe Cloud Run's resources and their schedules.
var otherFormats = map[string]string{
	"run.cnrm.cloud.google.com":            "Config Connector",
	"cloudscheduler.cnrm.cloud.google.com": "Config Connector",
	"cloudrun.gcp.upbound.io":              "Crossplane",
	"cloudrun.gcp.m.upbound.io":            "Crossplane",
}

// isSchedulerJob reports whether doc is a Cloud Scheduler job.
// The name is not enough, because a Cloud Run job's full name has the same form.
func isSchedulerJob(doc *document.Node) bool {
	return doc.Get("template") == nil && doc.Get("schedule").IsScalar() && strings.Contains(doc.Get("name").Scalar(), "/jobs/")
}

// whySkipped returns the message for a document that is not a Cloud Run resource in Knative or v2 form.
func whySkipped(doc *document.Node) string {
	version, kind := doc.Get("apiVersion").Scalar(), doc.Get("kind").Scalar()
	what := "skipped this " + cmp.Or(strings.TrimSpace(version+" "+kind), "document")
	group, _, _ := strings.Cut(version, "/")
	switch {
	case otherFormats[group] != "":
		return what + ": " + notRead(otherFormats[group])
	case doc.Get("terraform_version") != nil || doc.Get("resource").Is(document.Map): // a state, a plan or a .tf.json file
		return what + ": " + notRead("Terraform")
	case isSchedulerJob(doc):
		return what + ": " + notRead("Cloud Scheduler")
	}
	return what + ", which is not a " + anyKind
}

func notRead(tool string) string { return tool + "'s format is not read; " + importLive }
