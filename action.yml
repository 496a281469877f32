name: Set up runcue
description: Puts runcue on the PATH, at the version that the "uses" line names.

runs:
  using: composite
  steps:
    - id: source
      name: Identify the source
      shell: bash
      env:
        RUNCUE_REF: ${{ github.action_ref }}
      run: bash "$GITHUB_ACTION_PATH/scripts/action.sh" identify
    - id: cache
      uses: actions/cache/restore@v4
      with:
        path: ${{ steps.source.outputs.directory }}
        key: ${{ steps.source.outputs.key }}
    # A Go that is already on the PATH is left alone, because the job may depend on its version.
    - if: steps.cache.outputs.cache-hit != 'true' && steps.source.outputs.has-go != 'true'
      uses: actions/setup-go@v6
      with:
        go-version: stable
        cache: false
    - name: Install runcue
      shell: bash
      env:
        RUNCUE_REF: ${{ steps.source.outputs.version }}
      run: bash "$GITHUB_ACTION_PATH/scripts/action.sh" install
    # Saving here, and not at the end of the job, keeps the binary even if a later step fails.
    - if: steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ steps.source.outputs.directory }}
        key: ${{ steps.source.outputs.key }}
