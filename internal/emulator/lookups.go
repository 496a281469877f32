package emulator

import (
	"encoding/json"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// A lookup is a REST method that reads something that a template refers to. Every such thing exists and is usable, unless
// a Problem or a word in its name says otherwise.
type lookup struct {
	route *regexp.Regexp // matches the HTTP method and the path; its group is the full name
	api   api
	quota int // calls per minute per project; 0 is no limit
	serve func(e *Emulator, call *Call, permissions []string) (fieldValues, error)
}

// fieldValues is the JSON object of a response.
type fieldValues map[string]any

var (
	secretsAPI    = api{"secretmanager.googleapis.com", "Secret Manager API"}
	accountsAPI   = api{"iam.googleapis.com", "Identity and Access Management (IAM) API"}
	databasesAPI  = api{"sqladmin.googleapis.com", "Cloud SQL Admin API"}
	connectorsAPI = api{"vpcaccess.googleapis.com", "Serverless VPC Access API"}
)

var lookupMethods = []*method{
	lookupMethod("GetSecretVersion", "secretmanager.versions.get", "GET", "secrets/*/versions/*", "",
		lookup{api: secretsAPI, quota: 600, serve: (*Emulator).getSecretVersion}),
	lookupMethod("GetServiceAccount", "iam.serviceAccounts.get", "GET", "serviceAccounts/*", "",
		lookup{api: accountsAPI, quota: 6000, serve: (*Emulator).getAccount}),
	lookupMethod("TestAccountPermissions", "", "POST", "serviceAccounts/*", ":testIamPermissions",
		lookup{api: accountsAPI, quota: 6000, serve: (*Emulator).testAccountPermissions}),
	lookupMethod("GetSQLInstance", "cloudsql.instances.get", "GET", "instances/*", "",
		lookup{api: databasesAPI, quota: 500, serve: (*Emulator).getDatabase}),
	lookupMethod("GetConnector", "vpcaccess.connectors.get", "GET", "locations/*/connectors/*", "",
		lookup{api: connectorsAPI, serve: (*Emulator).getConnector}),
}

func lookupMethod(name, permission, httpMethod, shape, verb string, l lookup) *method {
	l.route = regexp.MustCompile("^" + httpMethod + " /v1/(projects/[^/]+/" + strings.ReplaceAll(shape, "*", "[^/:]+") + ")" + verb + "$")
	return &method{name: name, permission: permission, callType: getCall, lookup: &l}
}

// findLookup returns the lookup method of a route such as "GET /v1/projects/p/instances/db", or nil.
func findLookup(route string) *method {
	if i := slices.IndexFunc(lookupMethods, func(m *method) bool { return m.lookup.route.MatchString(route) }); i >= 0 {
		return lookupMethods[i]
	}
	return nil
}

func (e *Emulator) serveLookup(w http.ResponseWriter, r *http.Request, route string) error {
	m := findLookup(route)
	permissions, err := decodeLookup(r)
	if err != nil {
		return err
	}
	call := &Call{Resource: m.lookup.route.FindStringSubmatch(route)[1]}
	var answer fieldValues
	err = e.receiveHTTP(r, m, call, func() (err error) {
		answer, err = m.lookup.serve(e, call, permissions)
		return err
	})
	if m.lookup.api == databasesAPI && writeDatabaseError(w, status.Convert(err)) {
		return nil
	}
	if err != nil {
		return err
	}
	return json.NewEncoder(w).Encode(answer)
}

// decodeLookup rejects unknown parameters and fields, and returns the permissions in the body of a POST.
func decodeLookup(r *http.Request) ([]string, error) {
	for key := range r.URL.Query() {
		if key != "alt" && key != "prettyPrint" && !strings.HasPrefix(key, "$") {
			return nil, status.Errorf(codes.InvalidArgument, "Invalid JSON payload received. Cannot bind query parameter %q.", key)
		}
	}
	var body struct{ Permissions []string }
	if r.Method == http.MethodPost {
		decoder := json.NewDecoder(http.MaxBytesReader(nil, r.Body, maxBody))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&body); err != nil {
			return nil, status.Errorf(codes.InvalidArgument, "Invalid JSON payload received. %v", err)
		}
	}
	return body.Permissions, nil
}

// writeDatabaseError writes an error in Cloud SQL's older format, which has a reason and no status. It reports false for
// the errors of Google's front end, which have the usual format.
func writeDatabaseError(w http.ResponseWriter, s *status.Status) bool {
	var reason, message string
	switch {
	case s.Code() == codes.NotFound:
		reason, message = "instanceDoesNotExist", s.Message()
	case s.Code() == codes.PermissionDenied && strings.Contains(s.Message(), "cloudsql.instances.get"):
		reason, message = "notAuthorized", "The client is not authorized to make this request."
	default:
		return false
	}
	w.WriteHeader(httpStatuses[s.Code()])
	causes := []fieldValues{{"domain": "global", "reason": reason, "message": message}}
	body := fieldValues{"error": fieldValues{"code": httpStatuses[s.Code()], "message": message, "errors": causes}}
	json.NewEncoder(w).Encode(body) //nolint:errcheck // This fails only if the client has disconnected.
	return true
}

// isAbsent reports whether the thing with the ID does not exist, because of the problem or of a word in the ID.
func (e *Emulator) isAbsent(problem Problem, id string) bool {
	hasWord := slices.ContainsFunc(problemWords[MissingImage], func(word string) bool { return strings.Contains(id, word) })
	return hasWord || e.hasProblem(problem, id)
}

func (e *Emulator) getSecretVersion(call *Call, _ []string) (fieldValues, error) {
	segments := strings.Split(call.Resource, "/")
	id, version := segments[3], segments[5]
	secret := "projects/" + e.config.projectNumber(segments[1]) + "/secrets/" + id
	if e.isAbsent(MissingSecret, id) {
		return nil, status.Errorf(codes.NotFound, "Secret [%s] not found or has no versions.", secret)
	}
	if !isDigits(version) { // the response names the version that an alias stands for
		version = "1"
	}
	return fieldValues{"name": secret + "/versions/" + version, "state": e.stateOf(DisabledSecret, id, "DISABLED", "ENABLED")}, nil
}

// stateOf returns bad if the thing with the ID has the problem, and otherwise good.
func (e *Emulator) stateOf(problem Problem, id, bad, good string) string {
	if e.hasProblem(problem, id) {
		return bad
	}
	return good
}

// accountID returns the part of a service account's address before the @.
func accountID(name string) string {
	id, _, _ := strings.Cut(path.Base(name), "@")
	return id
}

func (e *Emulator) getAccount(call *Call, _ []string) (fieldValues, error) {
	id := accountID(call.Resource)
	switch absent := e.isAbsent(MissingAccount, id); {
	case absent && parseAddress(call.Resource).project == "-":
		return nil, errDenied("iam.serviceAccounts.get", call.Resource)
	case absent:
		return nil, status.Error(codes.NotFound, "Unknown service account")
	}
	account := fieldValues{"name": call.Resource, "email": path.Base(call.Resource)}
	if e.hasProblem(DisabledAccount, id) {
		account["disabled"] = true
	}
	return account, nil
}

// testAccountPermissions answers with the permissions that the caller holds. Nobody holds any on a missing account.
func (e *Emulator) testAccountPermissions(call *Call, permissions []string) (fieldValues, error) {
	var held []string
	for _, permission := range permissions {
		if !strings.HasPrefix(permission, "iam.serviceAccounts.") {
			return nil, status.Errorf(codes.InvalidArgument, "Permission %s is not valid for this resource.", permission)
		}
		if !e.deniedOnAccount(call, permission, call.Resource) {
			held = append(held, permission)
		}
	}
	if len(held) == 0 {
		return fieldValues{}, nil
	}
	return fieldValues{"permissions": held}, nil
}

// deniedOnAccount reports whether the caller lacks the permission on a service account, or the account does not exist.
func (e *Emulator) deniedOnAccount(call *Call, permission, account string) bool {
	id := accountID(account)
	deniedHere := call.outsider == "" && e.hasProblem(DeniedPermission, permission+"@"+id)
	return deniedHere || e.denied(call, permission) || e.isAbsent(MissingAccount, id)
}

// getDatabase gives a region only to a misplaced instance, because the request does not say which region the caller expects.
func (e *Emulator) getDatabase(call *Call, _ []string) (fieldValues, error) {
	project, id := parseAddress(call.Resource).project, path.Base(call.Resource)
	if e.isAbsent(MissingDatabase, id) {
		return nil, status.Error(codes.NotFound, "The Cloud SQL instance does not exist.")
	}
	state := e.stateOf(SuspendedDatabase, id, "SUSPENDED", "RUNNABLE")
	instance := fieldValues{"kind": "sql#instance", "name": id, "project": project, "state": state}
	if e.hasProblem(MisplacedDatabase, id) {
		instance["region"], instance["connectionName"] = "africa-south1", project+":africa-south1:"+id
	}
	return instance, nil
}

func (e *Emulator) getConnector(call *Call, _ []string) (fieldValues, error) {
	id := path.Base(call.Resource)
	if e.isAbsent(MissingConnector, id) {
		return nil, status.Error(codes.NotFound, "The connector is not found.")
	}
	return fieldValues{"name": call.Resource, "state": e.stateOf(BrokenConnector, id, "ERROR", "READY")}, nil
}
