# Builds an image after each merge, and deploys the fleet with it.
name: runcue apply

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read
  id-token: write

# One apply at a time, and none is cancelled halfway.
concurrency:
  group: runcue-apply
  cancel-in-progress: false

env:
  FLEET: deploy
  # List this image under "unmanaged" in the CUE, so that an apply without it keeps the deployed one.
  IMAGE: europe-docker.pkg.dev/acme-prod/shop/api:${{ github.sha }}

jobs:
  apply:
    if: github.ref == 'refs/heads/main'
    runs-on: ubuntu-latest
    environment: production
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      # The build comes before signing in, so that the credentials file is not in its context.
      - name: Build
        run: docker build --tag "$IMAGE" .
      - uses: runcue/runcue@main # replace main with a release tag or a commit
      - id: auth
        uses: google-github-actions/auth@v3
        with:
          workload_identity_provider: ${{ vars.WORKLOAD_IDENTITY_PROVIDER }}
          service_account: ${{ vars.APPLY_SERVICE_ACCOUNT }}
          token_format: access_token
      - name: Push
        env:
          TOKEN: ${{ steps.auth.outputs.access_token }}
        run: |
          printenv TOKEN | docker login --username oauth2accesstoken --password-stdin "${IMAGE%%/*}"
          docker push "$IMAGE"
          echo "$IMAGE" >> "$RUNNER_TEMP/images.txt" # one line for each image that you build
      # Do not add a rollback on failure. A failed revision gets no traffic, and a failed canary is aborted by apply itself.
      # If the apply failed before its first write, "rollback --last" would undo the previous, healthy release.
      - name: Apply
        run: runcue apply --yes --images "$RUNNER_TEMP/images.txt" --message "$(git log -1 --format=%s)" "$FLEET"
