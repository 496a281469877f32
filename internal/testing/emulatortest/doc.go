// Package emulatortest gives testscript commands that run an emulator in the
// test's process, steer and inspect it, and act on it as other tools would.
// A driver passes [Commands] as Params.Cmds and calls [Setup] from Params.Setup.
// The commands reach nothing but that emulator.
//
// SERVICE is an ID, REGION/ID or PROJECT/REGION/ID. What it leaves out comes from
// the one live service that matches, or else from the flags of "emulator start".
// RESOURCE is a SERVICE, or the same after job:, pool: or schedule:, as in
// job:us-east1/migrate. JOB and SCHEDULE need no prefix.
// CALL is a method such as UpdateService, METHOD:ID for one resource, or "*" for
// any method. A call about an execution goes by its own ID or by its job's. Cloud
// Scheduler's methods are GetSchedule, ListSchedules, CreateSchedule, UpdateSchedule,
// DeleteSchedule, PauseSchedule and ResumeSchedule. Beside those there are HeadManifest,
// GetManifest and GetBlob, whose ID is such as web:1, and ListLogEntries, ListTimeSeries and Check.
// JSON is the text itself or the name of a file. Every command can be
// negated with "!", and then writes its error to standard error.
//
// # Starting
//
//	emulator start [--transport grpc|rest] [--project acme-prod] [--region europe-west1] [FLAGS]
//	emulator restore DIR
//	emulator stop
//
// Start takes the flags of "runcue emulator", and sets $RUNCUE_ENDPOINT and
// $EMULATOR_ADDRESS. Flags in $RUNCUE_TEST_VARIANT go first, so a driver can run
// every script with "--transport rest --switch all", and a script that needs one
// behaviour can insist with "--transport grpc" or "--switch NAME=false".
// Generated revisions are named web-00001-abc, web-00002-bcd, web-00003-cde.
// Executions are named JOB-TOKEN, or if run by hand migrate-00001, migrate-00002.
//
// Restore puts back one recorded resource for each JSON file in DIR. A file holds
// "service" and "revisions", or else "job", and "policy", each as the API gave it.
//
// # Steering
//
//	emulator break|heal PROBLEM [TARGET]
//
// starts or ends an [emulator.Problem]: image PART, startup PART, secret NAME, no-secret NAME,
// permission PERMISSION[@ID], api [HOST], sharing, unreachable REGION, outage REGION,
// arm-only PART, registry [HOST], check PART, no-metrics PART, partial-metrics [PROJECT].
// These take a [PROJECT]: user-project, consumer, billing, scope, perimeter, org-policy.
// With quota-project PROJECT, calls are charged to that project and not to their own.
//
//	emulator rollout ID DURATION        set how long that resource's rollouts take from now on
//	emulator execution-time ID DURATION and that job's executions, once started; else as long as its rollouts
//	emulator finish                     end all rollouts and executions now
//	emulator spend N                    use up N writes of the default region's quota
//	emulator push IMAGE                 move the tag to new bytes
//	emulator log ID TEXT                add a line to what that resource's failing containers write; TEXT has Go's escapes
//	emulator await CALL [N]             wait until N such calls (default 1) are answered
//	emulator fault [--nth N] [--times N] CALL KIND
//	emulator before [--nth N] [--times N] CALL COMMAND...
//
// The last two act on the Nth such call from now (default the next), and on as
// many in a row as --times says (0 for all). KIND is an [emulator.Fault] (429, 503,
// timeout, drop, lost-answer, vanish, short-page, empty-page, sync-mutate), a status such as
// ABORTED, or "hang". COMMAND is any of these commands, and ends before the call
// takes effect. The script fails if the call never comes or the command fails.
//
// These decide what the metrics show from now on. PART is part of an image's name, and an empty one is all
// images. Where several match, the highest value counts.
//
//	emulator load ID PER-SECOND         the requests that a service gets; 100 at first
//	emulator errors PART PERCENT        the share that fails; 20 for "flaky", and else none
//	emulator latency PART DURATION      the time that each takes; 2s for "slow", and else 50ms
//	emulator error SERVICE              one single failed request to its newest revision, now
//	emulator lag DURATION               how old a request must be to show; 0 at first
//
// # Inspecting
//
//	emulator calls [METHOD...]     a line for each call, in order of arrival
//	emulator writes                the calls that write, sorted by resource
//	emulator count                 the number of calls of each method
//	emulator reset                 forget the calls so far
//	emulator services|jobs|pools   REGION/ID and state (ready, failed, reconciling) of each
//	emulator schedules             REGION/ID and state (enabled, paused) of each
//	emulator executions JOB        name and state (running, succeeded, failed, cancelled), oldest first
//	emulator get RESOURCE [PATH]   JSON, such as template.containers.app.env.DEBUG.value; fails if absent
//	emulator revisions RESOURCE    name and state (ready, failed, reconciling), oldest first
//	emulator traffic RESOURCE      what serves now: "90% web-00001-abc", "10% web-00002-bcd latest tag=next"
//	emulator request URL           the status and the body of a GET of a service's URL or a tag's
//	emulator policy RESOURCE       "ROLE MEMBER", and "if TITLE" under a condition
//	emulator unknown RESOURCE      the field that "api add-unknown" added; fails if there is none
//
// A call prints as "UpdateService web mask=etag,labels etag revision=NAME token force
// allow-missing validate-only -> Aborted", with only the parts that apply, and a check as
// "Check web /ready revision=NAME token -> Internal". In a PATH, an item of
// a list goes by its name or its index.
//
// # Other tools
//
// These are calls through Google's client, as dev@example.com. They are not logged,
// meet no fault or refusal, and wait for the rollout unless given --async.
//
//	gcloud deploy|update SERVICE [FLAGS]
//	console SERVICE [FLAGS]
//
// Flags for the template and its container with the port: --image, --update-env-vars K=V,...,
// --remove-env-vars, --update-secrets K=SECRET:VERSION, --cpu, --memory, --timeout,
// --concurrency, --max-instances, --service-account, --vpc-connector,
// --key, --labels K=V, --revision-suffix, --tag, --no-traffic. For the service alone:
// --ingress all|internal|internal-and-cloud-load-balancing, --max. Gcloud
// leaves a nonce, or with --tag the revision name web-0000N-gcl, where N is the
// new generation. The console always names the revision, web-0000N-con.
//
//	gcloud update-traffic SERVICE [--to-latest] [--to-revisions REV=PERCENT,...] [--to-tags TAG=PERCENT,...]
//		[--set-tags|--update-tags TAG=REV,...] [--remove-tags TAG,...] [--clear-tags]
//	gcloud add-iam-policy-binding|remove-iam-policy-binding RESOURCE --member M [--role R] [--condition TITLE]
//	gcloud delete RESOURCE
//	gcloud execute JOB             fails if the execution does
//	gcloud cancel JOB              cancel its unfinished executions; fails if there is none
//	gcloud delete-executions JOB
//	gcloud pause|resume SCHEDULE
//	api create RESOURCE JSON
//	api patch RESOURCE JSON        a JSON merge patch; null removes a field
//	api add-unknown RESOURCE       put a field that the client does not know in the template,
//	                               in a pool's scaling or in a schedule's httpTarget
//
// REV may be LATEST. A patch has the mask of its top-level fields, but of a pool's
// scaling it names only the fields inside, and a job is written whole.
package emulatortest
