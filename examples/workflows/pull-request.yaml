# Checks the fleet on each pull request, and keeps its plan in one comment.
name: runcue plan

on:
  pull_request:

permissions:
  contents: read
  id-token: write
  pull-requests: write

concurrency:
  group: runcue-plan-${{ github.event.pull_request.number }}
  cancel-in-progress: true

env:
  FLEET: deploy

jobs:
  plan:
    runs-on: ubuntu-latest
    env:
      # Forks and Dependabot get no credentials, so for them the job ends after vet.
      TRUSTED: ${{ github.event.pull_request.head.repo.full_name == github.repository && github.actor != 'dependabot[bot]' }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: runcue/runcue@main # replace main with a release tag or a commit
      - name: Vet
        run: runcue vet --format github "$FLEET"
      - if: env.TRUSTED == 'true'
        uses: google-github-actions/auth@v3
        with:
          workload_identity_provider: ${{ vars.WORKLOAD_IDENTITY_PROVIDER }}
          service_account: ${{ vars.PLAN_SERVICE_ACCOUNT }}
      - if: env.TRUSTED == 'true'
        name: Plan
        id: plan
        run: runcue plan --format markdown "$FLEET" > "$RUNNER_TEMP/plan.md"
      # Also after a failure, so that the plan of an earlier commit does not pass for this one's.
      - if: ${{ !cancelled() && env.TRUSTED == 'true' }}
        name: Comment
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          NUMBER: ${{ github.event.pull_request.number }}
          COMMIT: ${{ github.event.pull_request.head.sha }}
          PLANNED: ${{ steps.plan.outcome }}
          RUN: ${{ github.server_url }}/${{ github.repository }}/actions/runs/${{ github.run_id }}
        run: |
          touch "$RUNNER_TEMP/plan.md"
          marker="<!-- runcue plan: $FLEET -->"
          {
            printf '%s\n\n' "$marker"
            if [ "$PLANNED" != success ]; then
              printf '**runcue could not plan %s.** [The log](%s) says why.\n\n' "$COMMIT" "$RUN"
            fi
            cat "$RUNNER_TEMP/plan.md"
          } > "$RUNNER_TEMP/comment.md"
          own='.[] | select(.user.login == "github-actions[bot]" and (.body | startswith(env.MARKER))) | .id'
          id=$(MARKER="$marker" gh api --paginate "repos/$GH_REPO/issues/$NUMBER/comments" --jq "$own")
          if [ -n "$id" ]; then
            gh api --silent --method PATCH "repos/$GH_REPO/issues/comments/${id##*$'\n'}" --field "body=@$RUNNER_TEMP/comment.md"
          else
            gh pr comment "$NUMBER" --body-file "$RUNNER_TEMP/comment.md"
          fi
