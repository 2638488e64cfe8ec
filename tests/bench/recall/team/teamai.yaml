team: larder
repo: https://git.example.invalid/larder/team.git
provider: git
sharing:
  recall:
    enabled: true
