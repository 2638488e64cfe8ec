# Checks the team repo, and keeps the plan in a comment on each merge request.
# Save as .gitlab-ci.yml, or add the job to yours. Set these CI/CD variables, not protected:
#   TEAMAI_SOURCE  the git URL of teamai's source
#   TEAMAI_REV     to pin a version, a commit of it
#   GITLAB_TOKEN   masked: a token with the api scope, of a project bot or an account with the Reporter role
teamai:
  image: rust:1
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
  interruptible: true
  resource_group: teamai-$CI_MERGE_REQUEST_IID
  timeout: 30 minutes
  cache:
    key: teamai
    paths: [.teamai-ci/]
    when: always
  before_script:
    # Outside the checkout, so that no file of the merge request takes part in the build, and
    # without the token. cargo builds nothing when the cache has this commit.
    - |
      : "${TEAMAI_SOURCE:?Set this CI/CD variable to the git URL of teamai}"
      (cd / && unset GITLAB_TOKEN && cargo install --locked --git "$TEAMAI_SOURCE" \
        ${TEAMAI_REV:+--rev "$TEAMAI_REV"} --root "$CI_PROJECT_DIR/.teamai-ci" teamai)
      export PATH="$PATH:$CI_PROJECT_DIR/.teamai-ci/bin"
  script:
    # The plan also follows a failed check, or the comment would go on showing an older commit.
    - |
      status=0
      teamai validate || status=$?
      # The roster, so that the plan can count people. A team may have none yet.
      git fetch --quiet origin '+refs/heads/teamai-reports*:refs/remotes/origin/teamai-reports*' || true
      base=${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}
      teamai plan --base "$base" --comment
      exit "$status"
