#!/bin/sh
# Rewrites live/ with what the release leaves on its own emulator.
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

"$runcue" apply --yes -t step=1
"$runcue" apply --yes --only recovered -t recovered=recovered:flaky && exit 1
"$runcue" apply --yes --only failed && exit 1
"$runcue" apply --yes --only paused --no-traffic
"$runcue" promote paused --yes --percent 10
"$runcue" apply --yes --only web,setting,recovered,migrate
"$runcue" rollback web setting --yes

location=http://${RUNCUE_ENDPOINT#grpc://}/v2/projects/acme-prod/locations/europe-west1
get() { curl --silent --show-error --fail --noproxy '*' "$location/$1"; }
mkdir -p live
for id in $(get services | jq -r '.services[].name | split("/") | last'); do
	jq -n --argjson service "$(get "services/$id")" --argjson list "$(get "services/$id/revisions")" \
		--argjson policy "$(get "services/$id:getIamPolicy")" '{$service, revisions: $list.revisions, $policy}' >"live/$id.json"
done
jq -n --argjson job "$(get jobs/migrate)" --argjson policy "$(get jobs/migrate:getIamPolicy)" '{$job, $policy}' >live/migrate.json
