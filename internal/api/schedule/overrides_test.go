package schedule

import "testing"

func TestOverridesReplaceOnlyThoseOfTheContainers(t *testing.T) {
	for name, test := range map[string]struct {
		declared   Schedule
		live, want string
	}{
		"new": {
			Schedule{Args: []string{`"a"`}, Env: map[string]string{"B": "", "A": "1"}}, "",
			`{"overrides":{"containerOverrides":[{"name":"app","args":["\"a\""],"env":[{"name":"A","value":"1"},{"name":"B","value":""}]}]}}`,
		},
		"no arguments": {Schedule{Args: []string{}}, "{}", `{"overrides":{"containerOverrides":[{"name":"app","clearArgs":true}]}}`},
		"version 1": {
			Schedule{Args: []string{"a"}}, `{"overrides": {"timeoutSeconds": 5, "container_overrides": [{"args": ["b"]}]}}`,
			`{"overrides":{"containerOverrides":[{"name":"app","args":["a"]}],"timeoutSeconds":5}}`,
		},
		"removed":          {Schedule{}, `{"overrides": {"containerOverrides": [{"args": ["b"]}]}}`, ""},
		"others stay":      {Schedule{}, `{"overrides": {"containerOverrides": [], "taskCount": 2}}`, `{"overrides":{"taskCount":2}}`},
		"a malformed body": {Schedule{}, `["overrides"`, ""},
	} {
		if got := string(test.declared.withOverrides([]byte(test.live), "app")); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestOverridesThatAScheduleCannotDeclare(t *testing.T) {
	for list, isExpressible := range map[string]bool{
		`[{"args": ["a"]}]`:                    true,
		`[{"name": "app", "clearArgs": true}]`: true,
		`[{"name": "proxy", "args": ["a"]}]`:   false,
		`[{"name": "app"}, {"name": "proxy"}]`: false,
		`[{"image": "other"}]`:                 false,
		`{"args": ["a"]}`:                      false,
	} {
		args, _, other := readOverrides([]byte(`{"overrides": {"containerOverrides": `+list+`}}`), "app")
		if (args != nil) != isExpressible || (other == list) == isExpressible {
			t.Errorf("%s gives the arguments %q and the text %q", list, args, other)
		}
	}
}
