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
  # The keys of the resources that run the image, separated by spaces. Include a migration, if there is one.
  KEYS: api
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
      # The build comes before signing in, so that the credentials file is not in its context.
      - if: github.event.action != 'closed'
        name: Build
        run: docker build --tag "$IMAGE" .
      - uses: runcue/runcue@main # replace main with a release tag or a commit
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
          for key in $KEYS; do echo "$key=$IMAGE"; done > "$RUNNER_TEMP/images.txt"
      - if: github.event.action != 'closed'
        name: Deploy
        env:
          TITLE: ${{ github.event.pull_request.title }}
        run: runcue apply --yes -t "pr=$NUMBER" --images "$RUNNER_TEMP/images.txt" --message "$TITLE" "$FLEET"
      - if: github.event.action == 'closed'
        name: Remove
        run: runcue destroy -t "pr=$NUMBER" --confirm "$PREVIEW" "$FLEET"
