#!/bin/sh
# Rewrites live/ and digests.txt with what the release leaves on its own emulator.
# Usage: record.sh BINARY. It needs curl and jq.
set -eu
runcue=$(realpath "$1")
cd "$(dirname "$0")"

announced=$(mktemp)
"$runcue" emulator --rollout 0s >"$announced" &
emulator=$!
trap 'kill $emulator; rm "$announced"' EXIT
until grep -q '^grpc://' "$announced"; do
	kill -0 $emulator
	sleep 0.1
done
RUNCUE_ENDPOINT=$(head -n 1 "$announced")
export RUNCUE_ENDPOINT

"$runcue" apply --yes -t image=web:1
"$runcue" apply --yes
"$runcue" rollback web --yes
"$runcue" plan --prune --detailed-exitcode

services=http://${RUNCUE_ENDPOINT#grpc://}/v2/projects/acme-prod/locations/europe-west1/services
get() { curl --silent --show-error --fail --noproxy '*' "$services$1"; }
mkdir -p live
for id in $(get "" | jq -r '.services[].name | split("/") | last'); do
	jq -n --argjson service "$(get "/$id")" --argjson list "$(get "/$id/revisions")" --argjson policy "$(get "/$id:getIamPolicy")" \
		'{$service, revisions: $list.revisions, $policy}' >"live/$id.json"
done

while read -r arguments; do
	# shellcheck disable=SC2086 # Each line is several arguments.
	echo "$("$runcue" plan --format json $arguments | jq -r .digest) $arguments"
done >digests.txt <<PLANS
-t change=invoker
-t change=caller
-t change=label
-t change=tag
-t change=env
-t change=source
-t image=web:fixed
-t change=prune --prune
PLANS
