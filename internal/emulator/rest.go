package emulator

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"

	"google.golang.org/genproto/googleapis/rpc/code"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// maxBody is the maximum request size. It matches gRPC's limit.
const maxBody = 4 << 20

func (e *Emulator) serveREST(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json; charset=UTF-8")
	if err := e.answerHTTP(w, r); err != nil {
		writeError(w, status.Convert(err))
	}
}

// answerHTTP routes a request to its handler. Cloud Run, Logging and the registries all have paths under /v2/.
func (e *Emulator) answerHTTP(w http.ResponseWriter, r *http.Request) error {
	m, name := e.route(r)
	switch route := r.Method + " " + r.URL.Path; {
	case strings.HasSuffix(r.Host, ".run.app"):
		return e.serveCheck(w, r)
	case m != nil:
		return e.answerREST(w, r, m, name)
	case route == "POST /v2/entries:list":
		return e.serveLogs(w, r)
	case r.Method == http.MethodGet && metricsPath.MatchString(r.URL.Path):
		return e.serveMetrics(w, r)
	case findLookup(route) != nil:
		return e.serveLookup(w, r, route)
	case route == "GET /v2/":
		return e.servePing(w, r)
	case registryPath.MatchString(r.URL.Path):
		return e.serveRegistry(w, r)
	}
	return errNoRoute(r)
}

func errNoRoute(r *http.Request) error {
	return status.Errorf(codes.NotFound, "The emulator does not implement %s %s.", r.Method, r.URL.Path)
}

func (c *Call) noteHTTP(r *http.Request) {
	c.REST, c.Authorization, c.outsider = true, r.Header.Get("Authorization"), r.Header.Get(OutsiderHeader)
}

// receiveHTTP is like receive, for HTTP-only methods. It calls serve with the emulator's lock held.
func (e *Emulator) receiveHTTP(r *http.Request, m *method, call *Call, serve func() error) error {
	call.noteHTTP(r)
	err := e.receive(r.Context(), m, call, func() error {
		e.mu.Lock()
		defer e.mu.Unlock()
		return serve()
	})
	if call.Fault == FaultDrop {
		dropConnection(r.Context())
	}
	return err
}

func (e *Emulator) answerREST(w http.ResponseWriter, r *http.Request, m *method, name string) error {
	request, err := decodeRequest(m, name, r)
	if err != nil {
		return err
	}
	call := &Call{Request: request}
	call.noteHTTP(r)
	answer, err := e.dispatch(r.Context(), m, call)
	if call.Fault == FaultDrop {
		dropConnection(r.Context())
	}
	if err != nil {
		return err
	}
	numbers := strings.Contains(r.URL.Query().Get("$alt"), "enum-encoding=int")
	body, err := protojson.MarshalOptions{UseEnumNumbers: numbers}.Marshal(answer)
	if err != nil {
		return err
	}
	if mayHaveNewerField(answer) {
		body = visitJSON(answer.ProtoReflect(), body, showNewerField)
	}
	_, _ = w.Write(body) // This fails only if the client has disconnected.
	return nil
}

// route finds the method of a request and the resource name in its path.
func (e *Emulator) route(r *http.Request) (*method, string) {
	version, path, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	var action string
	// Split off a custom verb such as ":run". A project ID may also contain a colon.
	if colon := strings.LastIndexByte(path, ':'); version != "v3" && colon > strings.LastIndexByte(path, '/') {
		path, action = path[:colon], path[colon:]
	}
	route := r.Method + " /" + version + "/" + shapeOf(path) + action
	i := slices.IndexFunc(e.methods, func(m *method) bool { return m.route == route })
	if i < 0 {
		return nil, ""
	}
	segments := strings.Count(e.methods[i].shape(), "/") + 1
	return e.methods[i], strings.Join(strings.Split(path, "/")[:segments], "/")
}

// decodeRequest fills a request from the body, the query and the path.
func decodeRequest(m *method, name string, r *http.Request) (proto.Message, error) {
	request := m.handler.request.New()
	body, err := io.ReadAll(http.MaxBytesReader(nil, r.Body, maxBody))
	if err != nil {
		return nil, status.Errorf(codes.InvalidArgument, "Unreadable request: %v.", err)
	}
	if len(body) > 0 {
		target := request
		if m.bodyField != "" {
			target = request.Mutable(fieldNamed(request.Descriptor(), m.bodyField)).Message()
		}
		if err := decodeBody(body, target); err != nil {
			return nil, errInvalidJSON(m, err)
		}
	}
	for key, values := range r.URL.Query() {
		if key == "alt" || key == "prettyPrint" || strings.HasPrefix(key, "$") {
			continue
		}
		if err := setFromText(request, key, values[0]); err != nil {
			return nil, status.Errorf(codes.InvalidArgument, "Invalid JSON payload received. Cannot bind query parameter %q.", key)
		}
	}
	if err := setFromText(request, m.nameField, name); err != nil {
		return nil, err
	}
	return request.Interface(), nil
}

func decodeBody(body []byte, into protoreflect.Message) error {
	if !bytes.Contains(body, []byte(newerFieldName)) {
		return protojson.Unmarshal(body, into.Interface())
	}
	if err := protojson.Unmarshal(visitJSON(into, body, hideNewerField), into.Interface()); err != nil {
		return err
	}
	visitJSON(into, body, storeNewerField)
	return nil
}

func errInvalidJSON(m *method, err error) error {
	if _, field, ok := strings.Cut(err.Error(), "unknown field "); ok {
		return status.Errorf(codes.InvalidArgument,
			"Invalid JSON payload received. Unknown name %s at '%s': Cannot find field.", field, m.bodyField)
	}
	return status.Errorf(codes.InvalidArgument, "Invalid JSON payload received. %v", err)
}

func writeError(w http.ResponseWriter, s *status.Status) {
	var body struct {
		Error struct {
			Code    int               `json:"code"`
			Message string            `json:"message"`
			Status  string            `json:"status"`
			Details []json.RawMessage `json:"details,omitempty"`
		} `json:"error"`
	}
	body.Error.Code = cmp.Or(httpStatuses[s.Code()], http.StatusInternalServerError)
	body.Error.Message, body.Error.Status = s.Message(), code.Code(s.Code()).String()
	for _, detail := range s.Proto().GetDetails() {
		if encoded, err := protojson.Marshal(detail); err == nil {
			body.Error.Details = append(body.Error.Details, encoded)
		}
	}
	w.WriteHeader(body.Error.Code)
	json.NewEncoder(w).Encode(body) //nolint:errcheck // This fails only if the client has disconnected.
}

// HTTPStatus returns the HTTP status of the result of a simulated request, such as [Emulator.Deliver]. It is 200 for nil,
// and 0 for an error that means that no request was sent.
func HTTPStatus(err error) int {
	if err == nil {
		return http.StatusOK
	}
	return httpStatuses[status.Code(err)]
}

// httpStatuses maps gRPC codes to HTTP statuses. Codes that are not listed map to 500.
var httpStatuses = map[codes.Code]int{
	codes.InvalidArgument:    http.StatusBadRequest,
	codes.FailedPrecondition: http.StatusBadRequest,
	codes.OutOfRange:         http.StatusBadRequest,
	codes.Unauthenticated:    http.StatusUnauthorized,
	codes.PermissionDenied:   http.StatusForbidden,
	codes.NotFound:           http.StatusNotFound,
	codes.Aborted:            http.StatusConflict,
	codes.AlreadyExists:      http.StatusConflict,
	codes.ResourceExhausted:  http.StatusTooManyRequests,
	codes.Unimplemented:      http.StatusNotImplemented,
	codes.Unavailable:        http.StatusServiceUnavailable,
	codes.DeadlineExceeded:   http.StatusGatewayTimeout,
}
