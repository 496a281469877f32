# Runs each night, and fails if a live resource is broken or differs from the main branch.
name: runcue drift

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read
  id-token: write

env:
  FLEET: deploy

jobs:
  drift:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: runcue/runcue@main # replace main with a release tag or a commit
      - uses: google-github-actions/auth@v3
        with:
          workload_identity_provider: ${{ vars.WORKLOAD_IDENTITY_PROVIDER }}
          service_account: ${{ vars.PLAN_SERVICE_ACCOUNT }}
      - name: Status
        run: |
          status=0
          runcue status --detailed-exitcode "$FLEET" || status=$?
          case $status in
            0) ;;
            2) echo "::error title=Drift::The live resources differ from the configuration. The job summary has the plan." ;;
            *) echo "::error title=Unhealthy::A resource is broken or missing, or could not be read. The log has the details." ;;
          esac
          exit "$status"
      - if: failure()
        name: Plan
        run: runcue plan --format markdown "$FLEET" >> "$GITHUB_STEP_SUMMARY"
