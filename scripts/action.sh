#!/usr/bin/env bash
# This is the logic of action.yml. The runner has already downloaded runcue's source, at the ref in the "uses" line,
# to GITHUB_ACTION_PATH. Building that source works for a tag, a branch, a commit and a private fork alike.
#
#   action.sh identify   writes the step's outputs: version, key, directory and has-go
#   action.sh install    builds runcue unless the cache has restored it, and adds it to the job's PATH
set -euo pipefail
export LC_ALL=C
cd "$GITHUB_ACTION_PATH"

# The ref is empty for "uses: ./". A ref may contain quotes and commas, which a linker flag and a cache key may not.
version=${RUNCUE_REF:-devel}
version=${version//[^A-Za-z0-9._+-]/-}

# A branch or a tag can move, so the cache key includes a digest of the names and contents of the source files.
files=$(find go.mod go.sum cmd internal schema scripts -type f | sort)
digest=$({ echo "$files"; git hash-object --no-filters --stdin-paths <<<"$files"; } | git hash-object --stdin)
key=runcue-$RUNNER_OS-$RUNNER_ARCH-$version-$digest
directory=$RUNNER_TEMP/$key

identify() {
	local has_go=false
	if command -v go >/dev/null; then
		has_go=true
	fi
	printf '%s\n' "version=$version" "key=$key" "directory=$directory" "has-go=$has_go" >>"$GITHUB_OUTPUT"
}

install() {
	if [ ! -d "$directory" ]; then
		# The job's Go settings are meant for its own code. GOTOOLCHAIN=auto lets an older Go fetch the version that go.mod requires.
		GOOS='' GOARCH='' GOFLAGS='' GOWORK=off GOTOOLCHAIN=auto CGO_ENABLED=0 \
			go build -trimpath -buildvcs=false -ldflags "-s -w -X github.com/runcue/runcue/internal/cli.version=$version" \
			-o "$directory.partial/" ./cmd/runcue
		mv "$directory.partial" "$directory"
	fi
	"$directory/runcue" version
	echo "$directory" >>"$GITHUB_PATH"
}

case ${1-} in
identify) identify ;;
install) install ;;
*)
	echo "usage: action.sh identify|install" >&2
	exit 1
	;;
esac
