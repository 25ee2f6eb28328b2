name: Pantheon permissions
description: Fails when an agent's access drifts, breaches the policy or widens, and shows each change in the job summary.

inputs:
  version:
    description: The release of Pantheon to download, such as v1.2.3.
    default: latest
  base:
    description: The git revision to compare with. In a pull request it is the target branch; elsewhere nothing is compared.
    default: ""
  allow-widening:
    description: With true, wider access is listed and passes. A breach of the policy still fails.
    default: "false"
  working-directory:
    description: The project's folder.
    default: .

runs:
  using: composite
  steps:
    # Inputs reach the script as variables, never as shell text.
    - run: bash "$GITHUB_ACTION_PATH/run.sh"
      shell: bash
      env:
        PANTHEON_VERSION: ${{ inputs.version }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_ALLOW_WIDENING: ${{ inputs.allow-widening }}
        INPUT_FOLDER: ${{ inputs.working-directory }}
