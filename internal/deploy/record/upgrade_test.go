package record

import "testing"

// Live resources still store the old records in this file, so never edit them to suit the code.
// The release_* scripts run the same test with everything that past releases really stored.

func TestOldVersionsUpgradeWithoutLoss(t *testing.T) {
	const declarations = `"fields":["annotations.\"example.com/a\"","ingress","traffic"],"tags":["next"],"invokers":["allUsers"],` +
		`"callers":["serviceAccount:a@p.iam.gserviceaccount.com"],"sources":{"app":"00ff"},"preventDelete":true`
	const schedules = `"schedulers":["serviceAccount:cron@p.iam.gserviceaccount.com"],` +
		`"schedules":{"europe-west1/db-nightly":{"name":"nightly","declaresPause":true}}`
	const attachments = `"attachmentMembers":["serviceAccount:cron@p.iam.gserviceaccount.com"],` +
		`"attachments":{"schedules":{"europe-west1/db-nightly":{"name":"nightly","declares":["paused"]}}}`
	for _, c := range []struct{ stored, want string }{
		{
			`{"version":1,` + declarations + `,"pin":"web-00001-abc","shunned":"ff00"}`,
			`{"version":3,` + declarations + `,"rollout":{"rejected":[{"cause":"rollback","exact":"ff00"}]}}`,
		},
		{
			`{"version":2,` + schedules + `,"earlier":[{"name":"db-00001-abc","images":"ff00","tag":"1.9"}],` +
				`"release":{"id":"00112233aabbccdd","config":"0a1b2c","generation":7,"time":"2026-03-04T05:06:07.000008Z",` +
				`"after":"2026-03-01T00:00:00Z","created":true,"access":true,"follows":"db-00001-abc","before":{"db-00001-abc":100}},` +
				`"run":{"number":3,"execution":"db-0a1b2c3d","template":"8899aabbccddeeff","succeeded":true}}`,
			`{"version":3,` + attachments + `,"rollout":{"history":[` +
				`{"id":"00112233aabbccdd","config":"0a1b2c","after":"2026-03-01T00:00:00Z","generation":7,"time":"2026-03-04T05:06:07.000008Z",` +
				`"created":true,"access":true,"follows":"db-00001-abc","before":{"db-00001-abc":100},"outcome":"sent"},` +
				`{"external":true,"revision":"db-00001-abc","outcome":"served"}]},` +
				`"run":{"number":3,"execution":"db-0a1b2c3d","succeeded":true,"template":"8899aabbccddeeff"}}`,
		},
	} {
		live := recorded(c.stored)
		live.Generation = 9
		if r, err := Read(live); err != nil || r.String() != c.want {
			t.Errorf("got %s, %v\nwant %s", r, err, c.want)
		}
	}
}
