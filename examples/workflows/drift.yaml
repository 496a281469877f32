# Fails each night if the live services differ from the main branch.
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
      - name: Fetch runcue
        uses: actions/checkout@v5
        with:
          repository: ${{ vars.RUNCUE_REPOSITORY }}
          ref: ${{ vars.RUNCUE_REF }}
          path: .runcue
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: .runcue/go.mod
          cache-dependency-path: .runcue/go.sum
      - name: Install runcue
        run: go install -C .runcue ./cmd/runcue
      - uses: google-github-actions/auth@v3
        with:
          workload_identity_provider: ${{ vars.WORKLOAD_IDENTITY_PROVIDER }}
          service_account: ${{ vars.PLAN_SERVICE_ACCOUNT }}
      - name: Plan
        run: |
          status=0
          runcue plan --detailed-exitcode --format markdown "$FLEET" >> "$GITHUB_STEP_SUMMARY" || status=$?
          if [ "$status" -eq 2 ]; then
            echo "::error title=Drift::The live services differ from the configuration. The job summary has the plan."
          fi
          exit "$status"
