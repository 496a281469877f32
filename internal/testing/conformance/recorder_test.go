package conformance

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

// A recorder records the traffic of Google's gRPC clients. It never reads headers, so it does not record the caller's
// credentials. The zero value is ready to use, and is safe for concurrent use.
type recorder struct {
	mu    sync.Mutex
	calls []call
	cases []recordedCase
}

type call struct {
	time              time.Time
	method            string
	request, response proto.Message
	err               error
}

// A recordedCase holds the body of a write and the resource after its rollout. The recording tests read these pairs.
type recordedCase struct {
	name              string // such as job-fill-medium-create
	request, response proto.Message
}

// intercept records a call. It skips list calls, whose responses can include resources that do not belong to the run.
func (r *recorder) intercept(
	ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption,
) error {
	begin := time.Now()
	err := invoke(ctx, method, request, reply, conn, options...)
	if hasVerb(method, "List") {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.calls = append(r.calls, call{begin, method, proto.Clone(request.(proto.Message)), proto.Clone(reply.(proto.Message)), err})
	return err
}

// keep records a case under the name of the probe's question, unless the probe has failed.
func (p *probe) keep(verb string, request, response proto.Message) {
	if p.ctx.Err() != nil {
		return
	}
	name := p.kind.noun + strings.TrimPrefix(p.id, p.site.prefix) + "-" + verb
	p.recorder.mu.Lock()
	defer p.recorder.mu.Unlock()
	p.recorder.cases = append(p.recorder.cases, recordedCase{name, proto.Clone(request), proto.Clone(response)})
}

// save writes report.txt, calls.jsonl and recorded/CASE/{request,response}.json, all of them scrubbed.
func (r *recorder) save(dir, report string, s site) error {
	files, err := r.files()
	if err != nil {
		return err
	}
	files["report.txt"] = report
	for name, text := range files {
		file := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(file, []byte(scrub(text, s)), 0o600); err != nil {
			return err
		}
	}
	return nil
}

// files returns the text of each file by its path.
func (r *recorder) files() (map[string]string, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	encoder.SetEscapeHTML(false)
	for _, c := range r.calls {
		if err := encoder.Encode(c.line()); err != nil {
			return nil, fmt.Errorf("%s: %w", c.method, err)
		}
	}
	files := map[string]string{"calls.jsonl": lines.String()}
	for _, c := range r.cases {
		for name, message := range map[string]proto.Message{"request.json": c.request, "response.json": c.response} {
			text, err := protojson.MarshalOptions{Multiline: true}.Marshal(message)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", c.name, err)
			}
			files[filepath.Join("recorded", c.name, name)] = string(text) + "\n"
		}
	}
	return files, nil
}

// A callLine is one line of calls.jsonl. It has a response or an error.
type callLine struct {
	Time     time.Time    `json:"time"`
	Method   string       `json:"method"`
	Request  jsonMessage  `json:"request"`
	Response *jsonMessage `json:"response,omitempty"`
	Error    string       `json:"error,omitempty"`
}

func (c call) line() callLine {
	line := callLine{Time: c.time.UTC(), Method: c.method, Request: jsonMessage{c.request}}
	if c.err != nil {
		line.Error = describe(c.err)
	} else {
		line.Response = &jsonMessage{c.response}
	}
	return line
}

// A jsonMessage is encoded as the API's own JSON.
type jsonMessage struct{ proto.Message }

func (m jsonMessage) MarshalJSON() ([]byte, error) { return protojson.Marshal(m.Message) }
