package rules

import (
	"regexp"
	"strings"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/fieldpath"
)

// These rules check the names of other Google Cloud resources.
// They catch values that cannot be valid names, such as the placeholder MY_NETWORK, and leave most length checks to the server.

const (
	resourceID = `[a-z]([a-z0-9-]{0,61}[a-z0-9])?`
	inProject  = `projects/[a-z0-9][a-z0-9.:-]*/`
)

var (
	accountForm = regexp.MustCompile(`^(` + resourceID +
		`|[a-z0-9][a-z0-9.-]*@([a-z0-9][a-z0-9.-]*\.iam|developer|appspot|cloudbuild|cloudservices|system)\.gserviceaccount\.com)$`)
	connectorForm  = regexp.MustCompile(`^(` + inProject + `locations/[a-z0-9-]+/connectors/)?` + resourceID + `$`)
	networkForm    = regexp.MustCompile(`^(` + inProject + `global/networks/)?` + resourceID + `$`)
	subnetworkForm = regexp.MustCompile(`^(` + inProject + `regions/[a-z0-9-]+/subnetworks/)?` + resourceID + `$`)
	networkTagForm = regexp.MustCompile(`^` + resourceID + `$`)
	bucketForm     = regexp.MustCompile(`^[a-z0-9._-]+$`)
)

const (
	nameLetters = "in lower-case letters, digits and hyphens"
	accountRule = "serviceAccount must be NAME or NAME@PROJECT.iam.gserviceaccount.com, " + nameLetters + ", not %s"
)

func serviceAccount(s *subject) {
	switch account := s.workload.GetServiceAccount(); {
	case account == "" || accountForm.MatchString(account):
	case strings.HasPrefix(account, "serviceAccount:"):
		s.reportf(s.inWorkload("serviceAccount"), `serviceAccount takes an email address, not an IAM member; remove "serviceAccount:"`)
	default:
		s.reportf(s.inWorkload("serviceAccount"), accountRule, show(account))
	}
}

// accountNeedsEmail reports short account names when the project is given as a number.
// runcue cannot expand them, because an account's email contains the project ID.
func accountNeedsEmail(s *subject) {
	if !addr.IsNumber(s.Project) {
		return
	}
	check := func(where fieldpath.Path, account string) {
		if account != "" && !strings.Contains(account, "@") {
			s.reportf(where, "serviceAccount %s is a short name, but project is a number; "+
				"write NAME@PROJECT-ID.iam.gserviceaccount.com, or set project to the project's ID", show(account))
		}
	}
	check(s.inWorkload("serviceAccount"), s.workload.GetServiceAccount())
	for _, each := range s.Schedules {
		check(scheduled{each}.at("serviceAccount"), each.ServiceAccount)
	}
	for _, each := range s.Subscriptions {
		check(subscribed{each}.at("serviceAccount"), each.ServiceAccount)
	}
}

// regionalName matches the full name of a connector or a subnetwork. Its group is the region.
var regionalName = regexp.MustCompile(`^projects/[^/]+/(?:locations|regions)/([a-z0-9-]+)/`)

func vpcRegion(s *subject) {
	check := func(where fieldpath.Path, noun, name string) {
		if m := regionalName.FindStringSubmatch(name); m != nil && m[1] != s.Region {
			s.reportf(where, "the %s is in %s, but must be in the %s's region; use one in %s", noun, m[1], s.Kind.Noun, s.Region)
		}
	}
	vpc := s.workload.GetVpcAccess()
	check(s.inWorkload("vpcAccess.connector"), "connector", vpc.GetConnector())
	for i, n := range vpc.GetNetworkInterfaces() {
		check(s.inWorkload("vpcAccess.networkInterfaces.%d.subnetwork", i), "subnetwork", n.GetSubnetwork())
	}
}

func vpcConnector(s *subject) {
	if c := s.workload.GetVpcAccess().GetConnector(); c != "" && !connectorForm.MatchString(c) {
		s.reportf(s.inWorkload("vpcAccess.connector"), "a connector must be NAME or %s/connectors/NAME, %s, not %s",
			s.Parent(), nameLetters, show(c))
	}
}

func vpcNetwork(s *subject) {
	for i, n := range s.workload.GetVpcAccess().GetNetworkInterfaces() {
		path := s.inWorkload("vpcAccess.networkInterfaces.%d", i)
		if n.Network != "" && !networkForm.MatchString(n.Network) {
			s.reportf(path.Child("network"), "a network must be NAME or projects/PROJECT/global/networks/NAME, %s, not %s",
				nameLetters, show(n.Network))
		}
		if n.Subnetwork != "" && !subnetworkForm.MatchString(n.Subnetwork) {
			s.reportf(path.Child("subnetwork"), "a subnetwork must be NAME or projects/PROJECT/regions/%s/subnetworks/NAME, %s, not %s",
				s.Region, nameLetters, show(n.Subnetwork))
		}
		for j, tag := range n.Tags {
			if !networkTagForm.MatchString(tag) {
				s.reportf(path.Child(at("tags.%d", j)...), "a network tag must be a name %s, not %s", nameLetters, show(tag))
			}
		}
	}
}

// volumeTarget checks bucket and Cloud SQL instance names.
// The volume-bucket rule reports a missing bucket, and the cloudsql rule reports an instance name without three parts.
func volumeTarget(s *subject) {
	for i, v := range s.workload.GetVolumes() {
		if bucket := v.GetGcs().GetBucket(); bucket != "" && !bucketForm.MatchString(bucket) {
			s.reportf(s.inWorkload("volumes.%d.gcs.bucket", i),
				"a bucket must be a bare name in lower-case letters, digits, dots, _ and -, not %s", show(bucket))
		}
		for j, instance := range v.GetCloudSqlInstance().GetInstances() {
			if instanceForm.MatchString(instance) && instance != strings.ToLower(instance) {
				s.reportf(s.inWorkload("volumes.%d.cloudSqlInstance.instances.%d", i, j),
					"a Cloud SQL instance must be named in lower case, not %s", show(instance))
			}
		}
	}
}
