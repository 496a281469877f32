package emulator_test

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"cloud.google.com/go/longrunning/autogen/longrunningpb"
	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/runcue/runcue/internal/emulator"
)

func testData(t *testing.T) string {
	data := os.Getenv("RUNCUE_TEST_DATA")
	if data == "" {
		t.Skip("RUNCUE_TEST_DATA does not name a folder of recordings")
	}
	return data
}

// TestRecordings replays real traffic and compares whole answers.
func TestRecordings(t *testing.T) {
	data := testData(t)
	for _, r := range []recording{
		{name: "service-2024-create", switches: in2024},
		{name: "service-2024-update", switches: in2024, earlier: []string{"service-2024-create"}},
		{name: "service-2026-minimal-create"},
		{name: "service-2026-full-create"},
		{name: "service-2026-secret-denied-create", secret: "zigps-3c3b48"},
		{name: "service-2026-bad-image-update", earlier: []string{"service-2026-minimal-create"}},
		// The second generation was not recorded, so any different template will do.
		{name: "service-2026-quantities-update", earlier: []string{"service-2026-minimal-create", "service-2024-create"}},
	} {
		t.Run(r.name, func(t *testing.T) {
			onBothTransports(t, emulator.Config{Switches: r.switches}, func(t *testing.T, c *client) {
				r.replay(t, c, filepath.Join(data, "recorded"))
			})
		})
	}
}

func TestJobRecordings(t *testing.T) {
	creates := must(filepath.Glob(filepath.Join(testData(t), "recorded", "job-*-create")))
	equal(t, "some recordings", len(creates) > 0, true)
	read := func(dir, file string) *runpb.Job {
		return fromJSON(&runpb.Job{}, string(must(os.ReadFile(filepath.Join(dir, file)))))
	}
	for _, create := range creates {
		t.Run(filepath.Base(create), func(t *testing.T) {
			onBothTransports(t, emulator.Config{}, func(t *testing.T, c *client) {
				want := read(create, "response.json")
				name := want.GetName()
				request := &runpb.CreateJobRequest{Parent: path.Dir(path.Dir(name)), JobId: path.Base(name), Job: read(create, "request.json")}
				equal(t, "created", normalized(must(must(c.jobs.CreateJob(t.Context(), request)).Wait(t.Context()))), normalized(want))

				update := strings.TrimSuffix(create, "create") + "update"
				sent := read(update, "request.json")
				sent.Name = name
				equal(t, "updated", normalized(must(c.putJob(sent))), normalized(read(update, "response.json")))
			})
		})
	}
}

// TestAcceptedBodies sends what the real API is known to accept.
func TestAcceptedBodies(t *testing.T) {
	for collection, put := range map[string]func(*client, string) (*runpb.Condition, error){
		"jobs": func(c *client, text string) (*runpb.Condition, error) {
			job, err := c.putJob(fromJSON(&runpb.Job{}, text))
			return job.GetTerminalCondition(), err
		},
		"workerPools": func(c *client, text string) (*runpb.Condition, error) {
			pool, err := c.putPool(fromJSON(&runpb.WorkerPool{}, text))
			return pool.GetTerminalCondition(), err
		},
	} {
		files := must(filepath.Glob(filepath.Join(testData(t), "accepted", collection, "*.json")))
		equal(t, "some bodies", len(files) > 0, true)
		for _, file := range files {
			t.Run(collection+"/"+filepath.Base(file), func(t *testing.T) {
				onBothTransports(t, emulator.Config{}, func(t *testing.T, c *client) {
					ready := must(put(c, string(must(os.ReadFile(file)))))
					equal(t, "state", ready.GetState(), runpb.Condition_CONDITION_SUCCEEDED)
				})
			})
		}
	}
}

// in2024 holds the switches that reproduce the API's behaviour in 2024.
const in2024 = emulator.MaxOnTemplate | emulator.BareLatestStatus

type recording struct {
	name     string
	switches emulator.Switches
	earlier  []string // the requests that came before
	secret   string   // a secret that cannot be read
}

func (r recording) replay(t *testing.T, c *client, dir string) {
	read := func(name, file string) string { return string(must(os.ReadFile(filepath.Join(dir, name, file)))) }
	want := parse(read(r.name, "response.json"))
	c.emulator.Break(emulator.UnreadableSecret, cmp.Or(r.secret, "none"))

	requests := slices.Concat(r.earlier, []string{r.name})
	create := &runpb.CreateServiceRequest{
		Parent: path.Dir(path.Dir(want.GetName())), ServiceId: path.Base(want.GetName()), Service: parse(read(requests[0], "request.json")),
	}
	accepted := must(must(c.CreateService(t.Context(), create)).Metadata())
	for _, name := range requests[1:] {
		update := &runpb.UpdateServiceRequest{Service: named(want.GetName(), read(name, "request.json"))}
		accepted = must(must(c.UpdateService(t.Context(), update)).Metadata())
	}

	got := must(c.get(want.GetName()))
	if r.switches == in2024 {
		var started longrunningpb.Operation
		equal(t, "error", protojson.Unmarshal([]byte(read(r.name, "operation-started.json")), &started), nil)
		for _, s := range []*runpb.Service{got, accepted} {
			s.Urls, s.SshEnabled = nil, nil // The API did not have these fields when this was recorded.
		}
		equal(t, "accepted", normalized(accepted), normalized(must(started.GetMetadata().UnmarshalNew())))
	}
	equal(t, "settled", normalized(got), normalized(want))
}

// normalized replaces the values that differ between runs: times, IDs, hashes and suffixes.
func normalized(resource proto.Message) proto.Message {
	text := string(must(protojson.Marshal(resource)))
	for pattern, fixed := range map[string]string{
		`"\d{4}-\d\d-\d\dT[\d:.]+Z"`: `"2000-01-01T00:00:00Z"`,
		`"uid":\s*"[0-9a-f-]{36}"`:   `"uid":"UID"`,
		`"etag":\s*"\\"[\w-]+/`:      `"etag":"\"TIME/`,
		`(-\d{5})-\w{3}"`:            `$1"`,
		`-\w{10}(-uc\.a\.run\.app")`: `$1`,
	} {
		text = regexp.MustCompile(pattern).ReplaceAllString(text, fixed)
	}
	return fromJSON(resource.ProtoReflect().New().Interface(), text)
}
