team: example
repo: https://git.example.com/example/team.git
description: The team that `teamai demo` joins
tools: [claude, codex, copilot, cursor, opencode]
sharing:
  rules:
    enforced: [no-secrets]
  hooks:
    requireTeamScripts: true
  gitExclude:
    enabled: true
