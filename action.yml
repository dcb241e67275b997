name: devk
description: Start a real Kubernetes cluster, and save its logs if a command fails.
inputs:
  args:
    description: Flags for devk start, one to a line or with spaces between them.
    default: ""
  config:
    description: A cluster file of devk, kind or RKE.
    default: ""
  run:
    description: Commands to run against the cluster. If they fail, its logs are saved as an artifact.
    default: ""
  as-kind:
    description: Whether to put devk on the PATH as kind too.
    default: "false"
  logs-name:
    description: Name of the artifact with the logs.
    default: devk-logs
runs:
  using: composite
  steps:
    - uses: actions/setup-go@v6
      with:
        go-version-file: ${{ github.action_path }}/go.mod
        cache: false
    - id: key
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action" key'
      env:
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_CONFIG: ${{ inputs.config }}
    - id: cache
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/devk
        key: ${{ steps.key.outputs.key }}
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action" install && "$GITHUB_ACTION_PATH/scripts/action" start'
      env:
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_AS_KIND: ${{ inputs.as-kind }}
    - if: steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/devk
        key: ${{ steps.key.outputs.key }}
    - if: inputs.run != ''
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action" run'
      env:
        INPUT_RUN: ${{ inputs.run }}
    - if: failure()
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action" logs'
    - if: failure()
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.logs-name }}
        path: ${{ runner.temp }}/devk-logs
