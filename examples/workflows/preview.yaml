# Deploys a copy of the fleet for each pull request, and removes it when that is closed.
name: runcue preview

on:
  pull_request:
    types: [opened, reopened, synchronize]
  # Unlike pull_request, this also runs if there is a merge conflict. It must never check out the pull request's code.
  pull_request_target:
    types: [closed]

permissions:
  contents: read
  id-token: write

# The removal waits for a deploy that is under way.
concurrency:
  group: runcue-preview-${{ github.event.pull_request.number }}
  cancel-in-progress: false

env:
  FLEET: deploy
  SERVICE: api
  # The key of a migration that runs the same image, if there is one.
  MIGRATION: ""
  IMAGE: europe-docker.pkg.dev/acme-preview/shop/api:${{ github.sha }}
  # PROJECT/FLEET, as the CUE gives them for this pull request.
  PREVIEW: acme-preview/shop-pr-${{ github.event.pull_request.number }}
  NUMBER: ${{ github.event.pull_request.number }}

jobs:
  preview:
    # Forks and Dependabot get no credentials, and so no preview.
    if: github.event.pull_request.head.repo.full_name == github.repository && github.event.pull_request.user.login != 'dependabot[bot]'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          # The removal reads the default branch, since an abandoned pull request's CUE may not parse.
          ref: ${{ github.event.action == 'closed' && github.event.repository.default_branch || github.sha }}
          persist-credentials: false
      # First, so that neither runcue's source nor the credentials are in the build's context.
      - if: github.event.action != 'closed'
        name: Build
        run: docker build --tag "$IMAGE" .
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
      - id: auth
        uses: google-github-actions/auth@v3
        with:
          workload_identity_provider: ${{ vars.WORKLOAD_IDENTITY_PROVIDER }}
          service_account: ${{ vars.PREVIEW_SERVICE_ACCOUNT }}
          token_format: access_token
      - if: github.event.action != 'closed'
        name: Push
        env:
          TOKEN: ${{ steps.auth.outputs.access_token }}
        run: |
          printenv TOKEN | docker login --username oauth2accesstoken --password-stdin "${IMAGE%%/*}"
          docker push "$IMAGE"
      - if: github.event.action != 'closed'
        name: Deploy
        run: runcue apply --yes -t "pr=$NUMBER" --image "$SERVICE=$IMAGE" ${MIGRATION:+--image "$MIGRATION=$IMAGE"} "$FLEET"
      - if: github.event.action == 'closed'
        name: Remove
        run: runcue destroy -t "pr=$NUMBER" --confirm "$PREVIEW" "$FLEET"
