package compile

// A Check is a category of diagnostic about a package's files or structure.
// Unlike rules, checks cannot be skipped, because the compiled fleet would not match the configuration.
type Check struct {
	ID      string
	Summary string
}

const (
	checkLoad         = "load"
	checkSyntax       = "syntax"
	checkLeftOut      = "file-left-out"
	checkSubdirectory = "subdirectory-left-out"
	checkTag          = "tag-not-received"
	checkHiddenEnv    = "env-hidden"
	checkEvalLimit    = "eval-limit"
	checkEvaluation   = "evaluation"
	checkConflict     = "conflict"
	checkIncomplete   = "incomplete"
	checkReference    = "unknown-reference"
	checkTagURL       = "undeclared-tag"
	checkNoServices   = "no-services"
	checkDuplicateKey = "duplicate-key"
	checkUnknownField = "unknown-field"
	checkRefusedField = "refused-field"
	checkMissingField = "missing-field"
	checkType         = "wrong-type"
	checkEnum         = "unknown-value"
	checkOneof        = "exclusive-fields"
	checkNameMismatch = "name-mismatch"
	checkMultiRegion  = "multi-region"
	checkNumber       = "project-number"
	checkPathSyntax   = "unmanaged-syntax"
	checkHost         = "host-mismatch"
)

// Checks lists every ID that this package reports.
var Checks = []Check{
	{checkLoad, "The path is one CUE package in UTF-8 within the size limits, and its imports, `-t` tags and `--data` fields exist."},
	{checkSyntax, "Every file parses."},
	{checkLeftOut, "No `.cue` file is skipped because it has no package clause. " +
		"No `_test.cue` or `_tool.cue` file declares services (a warning)."},
	{checkSubdirectory, "No subdirectory has the fleet's package name, since its files are not read (a warning)."},
	{checkTag, "No imported package declares a tag that `-t` sets, since it cannot receive it (a warning)."},
	{checkHiddenEnv, "An env var whose name starts with `_` is written in quotes, since CUE would hide it (a warning)."},
	{checkEvalLimit, "Evaluation stays within `--eval-timeout` and `--eval-memory`, " +
		"and no list or struct in a resource has more than 10,000 entries."},
	{checkEvaluation, "CUE can evaluate every expression."},
	{checkConflict, "Each value agrees with every other declaration of its field, such as a policy's."},
	{checkIncomplete, "Every field and every `if` has one concrete value."},
	{checkReference, "Every reference names something that exists. In one alternative of a disjunction, that is a warning."},
	{checkTagURL, "`#tagUrl.TAG` names a tag in that service's `traffic`."},
	{checkNoServices, "The package declares at least one service, job or worker pool."},
	{checkDuplicateKey, "No key is used in more than one of `services`, `jobs` and `workerPools`."},
	{checkUnknownField, "Every field is one that the API or runcue knows, and that your own definitions allow."},
	{checkRefusedField, "No field is set that belongs to Cloud Run or to runcue, such as `template.revision`."},
	{checkMissingField, "Each service has a project and a region, and every required field is there."},
	{checkType, "Each value has its field's type."},
	{checkEnum, "An enum field holds one of the API's values."},
	{checkOneof, "At most one of a set of alternatives is set."},
	{checkNameMismatch, "An item written under its name has no other `name`, " +
		"and a full resource name is in the service's project and region."},
	{checkMultiRegion, "The region is neither `global` nor `-`."},
	{checkNumber, "A project number is made of digits, and each project has only one."},
	{checkPathSyntax, "Each `unmanaged` entry is a well-formed path."},
	{checkHost, "`#host` agrees with the service's final name, project and region."},
}
