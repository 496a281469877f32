// Package emulatortest provides testscript commands that run an emulator in the
// test's process, control and inspect it, and act on it as other tools would.
// A driver passes [Commands] as Params.Cmds and calls [Setup] from Params.Setup.
// The commands contact only that emulator.
//
// SERVICE is an ID, REGION/ID or PROJECT/REGION/ID. Omitted parts come from the only
// live service that matches or, if none matches, from the flags of "emulator start".
// RESOURCE is a SERVICE, or the same after job:, pool: or schedule:, as in
// job:us-east1/migrate. A RESOURCE can also be subscription:ID or topic:ID, where ID may be
// PROJECT/ID. JOB, SCHEDULE, SUBSCRIPTION and TOPIC need no prefix.
// CALL is a method such as UpdateService, METHOD:ID for one resource, or "*" for
// any method. A call to an execution matches its own ID or its job's. Cloud
// Scheduler's methods are GetSchedule, ListSchedules, CreateSchedule, UpdateSchedule,
// DeleteSchedule, PauseSchedule, ResumeSchedule and RunSchedule. Pub/Sub's are GetSubscription, ListSubscriptions,
// CreateSubscription, UpdateSubscription, DeleteSubscription, GetTopic, CreateTopic, DeleteTopic, GetTopicPolicy,
// SetTopicPolicy, GetSubscriptionPolicy and SetSubscriptionPolicy. The other methods are HeadManifest,
// GetManifest and GetBlob, whose ID looks like web:1, and ListLogEntries, ListTimeSeries and Check.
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
// behaviour can override them with "--transport grpc" or "--switch NAME=false".
// Generated revisions are named web-00001-abc, web-00002-bcd, web-00003-cde.
// Executions are named JOB-TOKEN, or if run by hand migrate-00001, migrate-00002.
//
// Restore loads one recorded resource for each JSON file in DIR. A file holds
// "service" and "revisions", or else "job", and "policy", each as the API returned it.
//
// # Controlling the emulator
//
//	emulator break|heal PROBLEM [TARGET]
//
// starts or ends an [emulator.Problem]: image PART, startup PART, secret NAME, no-secret NAME,
// permission PERMISSION[@ID], api [HOST], sharing, unreachable REGION, outage REGION,
// arm-only PART, registry [HOST], check PART, no-metrics PART, partial-metrics [PROJECT].
// These take a [PROJECT]: user-project, consumer, billing, scope, perimeter, org-policy.
// These take an [ID]: disabled-secret, no-account, disabled-account, no-database, suspended-database,
// misplaced-database, no-connector, broken-connector, no-topic. They show in the calls GetSecretVersion,
// GetServiceAccount, TestAccountPermissions, GetSQLInstance, GetConnector and GetTopic.
// With quota-project PROJECT, calls are charged to that project and not to their own.
//
//	emulator rollout ID DURATION        set how long that resource's rollouts take from now on
//	emulator execution-time ID DURATION set how long that job's executions run (default: its rollout time)
//	emulator finish                     end all rollouts and executions now
//	emulator spend N                    use up N writes of the default region's quota
//	emulator push IMAGE                 point the tag at a new digest
//	emulator log ID TEXT                add a log line for that resource's failing containers; TEXT may use Go escapes
//	emulator write-log RESOURCE JSON    log an [emulator.LogEntry] now; with --age DURATION, it was written that long ago
//	emulator fail-schedule ID STATUS    record an attempt of the schedule that ended with a status such as NOT_FOUND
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
// The following commands control the metrics from now on. PART is a substring of an image's name. An empty
// PART matches all images. If several settings match, the highest value applies.
//
//	emulator load ID PER-SECOND         the service's request rate (default 100)
//	emulator errors PART PERCENT        the error rate (default 20 for "flaky", otherwise 0)
//	emulator latency PART DURATION      the request latency (default 2s for "slow", otherwise 50ms)
//	emulator error SERVICE              record one failed request to the newest revision
//	emulator lag DURATION               the delay before a request appears in the metrics (default 0)
//
// # Messages and schedules
//
// Nothing is pushed or fired until a script asks for it.
//
//	emulator publish TOPIC [N]         add N messages (default 1) to the backlog of each subscription of the topic
//	emulator deliver SUBSCRIPTION      push the backlog and print the HTTP status; only 200 empties the backlog
//	emulator dead-letter SUBSCRIPTION  fail unless its dead-letter topic exists and the service agent has both grants
//	emulator dropped                   the number of messages that were deleted with their subscriptions
//	emulator fire SCHEDULE             make one attempt and print the HTTP status; for a job, 200 starts an execution
//
// The status is 404 if the target does not serve, 401 for the wrong audience or kind of token, 403 if the
// account lacks the role, and 400 for a body that does not run a job. Only the target's own policy counts.
//
// Every topic exists unless its ID has "missing" or "no-such", or it has been deleted. After the client under test
// creates a subscription, its first get is NotFound, unless a list or an update has shown the subscription since.
//
// # Inspecting
//
//	emulator calls [METHOD...]     a line for each call, in order of arrival
//	emulator writes                the calls that write, sorted by resource
//	emulator count                 the number of calls of each method
//	emulator reset                 forget the calls so far
//	emulator services|jobs|pools   REGION/ID and state (ready, failed, reconciling) of each
//	emulator schedules             REGION/ID and state (enabled, paused) of each
//	emulator subscriptions         "ID topic=TOPIC backlog=N" for each, with PROJECT/ before those of other projects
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
// a list is selected by its name or its index.
//
// # Other tools
//
// These are calls through Google's client, as dev@example.com. They are not logged,
// bypass faults and access checks, and wait for the rollout unless given --async.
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
//	                               in a pool's scaling, a schedule's httpTarget or a subscription's pushConfig
//
// REV may be LATEST. A patch's update mask lists its top-level fields. For a pool's
// scaling, it lists the nested fields instead. A job is always written whole. A topic cannot be patched.
// In a subscription's JSON, a topic of the same project may be given by its ID.
package emulatortest
