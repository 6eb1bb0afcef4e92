name: veri check
description: Holds a pull request to the tests and the veri.toml of its base, and says what needs review.
branding:
  icon: check-circle
  color: green

inputs:
  checks:
    description: Commands that must pass, one a line, in place of those in the base's veri.toml.
  prompt:
    description: What the change is meant to do, for a review verifier.
  args:
    description: Further arguments of `veri check`, one a line, such as --expect=change.
  base:
    description: A branch of origin, a commit, or none. By default it follows from the event.
  unknown:
    description: Whether a change that needs review makes the step `fail` or `pass`.
    default: fail
  junit:
    description: A file for the result as JUnit XML.
  sarif:
    description: A file for the result as SARIF.
  working-directory:
    description: The project's folder.
    default: .
  trust:
    description: Whether to allow what the base's veri.toml asks for beyond the sandbox, such as `setup`.
    default: "true"
  version:
    description: The tag of the release to install. By default, the veri on PATH, or else the Action's own.
  token:
    description: For fetching the base. The checks never get it.
    default: ${{ github.token }}

outputs:
  verdict:
    description: accept, reject, unknown or error.
    value: ${{ steps.check.outputs.verdict }}
  base:
    description: The commit that the change was compared with.
    value: ${{ steps.base.outputs.original }}

# No `run` has an expression in it. Inputs and the event's fields reach the scripts as variables.
runs:
  using: composite
  steps:
    - name: Install veri
      shell: bash
      env:
        INPUT_VERSION: ${{ inputs.version }}
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}
      run: '"$GITHUB_ACTION_PATH/scripts/pull-requests/install"'
    - name: Find the base
      id: base
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_BASE: ${{ inputs.base }}
        INPUT_TOKEN: ${{ inputs.token }}
        PULL_REQUEST_HEAD: ${{ github.event.pull_request.head.sha }}
        PULL_REQUEST_BRANCH: ${{ github.event.pull_request.base.ref }}
        MERGE_GROUP_BASE: ${{ github.event.merge_group.base_sha }}
        PUSH_BEFORE: ${{ github.event.before }}
        DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
      run: '"$GITHUB_ACTION_PATH/scripts/pull-requests/base"'
    - name: Check the change
      id: check
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        ORIGINAL: ${{ steps.base.outputs.original }}
        SETTINGS: ${{ steps.base.outputs.settings }}
        INPUT_CHECKS: ${{ inputs.checks }}
        INPUT_PROMPT: ${{ inputs.prompt }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_UNKNOWN: ${{ inputs.unknown }}
        INPUT_JUNIT: ${{ inputs.junit }}
        INPUT_SARIF: ${{ inputs.sarif }}
        INPUT_TRUST: ${{ inputs.trust }}
      run: '"$GITHUB_ACTION_PATH/scripts/pull-requests/check"'
