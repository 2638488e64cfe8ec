# Runs one of the team's workflows on a runner, when someone asks for it. Add `schedule:` for a timer.
# Save in the team repo as .github/workflows/teamai-workflow.yml, and set TEAMAI_SOURCE as for the plan.
# In the repo's settings, allow Actions to create pull requests. One that is opened with the job's own
# token starts no other job, so use an app's token if its checks must run.
name: teamai workflow

on:
  workflow_dispatch:
    inputs:
      workflow:
        description: The workflow's name
        required: true
      inputs:
        description: Its inputs, as a JSON object
        default: "{}"

permissions:
  contents: write
  pull-requests: write

# Two runs on one branch would race.
concurrency: teamai-workflow-${{ inputs.workflow }}

jobs:
  run:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - name: Install teamai
        env:
          TEAMAI_SOURCE: ${{ vars.TEAMAI_SOURCE }}
          TEAMAI_REV: ${{ vars.TEAMAI_REV }}
        run: cargo install --locked --git "$TEAMAI_SOURCE" ${TEAMAI_REV:+--rev "$TEAMAI_REV"} teamai
      - name: Run the workflow
        env:
          GITHUB_TOKEN: ${{ secrets.GITHUB_TOKEN }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          # Through variables, so that no input is read as shell.
          WORKFLOW: ${{ inputs.workflow }}
          INPUTS: ${{ inputs.inputs }}
        run: |
          gh auth setup-git
          teamai init "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY.git" --scope user
          teamai workflow start --driver local --inputs "$INPUTS" --auto-approve -- "$WORKFLOW"
