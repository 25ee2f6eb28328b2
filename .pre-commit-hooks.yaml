- id: pantheon-permissions
  name: pantheon permissions check
  description: Fails when an agent's rules have drifted or breach the policy. pre-commit compiles Pantheon once.
  entry: pantheon permissions check
  language: golang
  pass_filenames: false
  always_run: true

- id: pantheon-permissions-system
  name: pantheon permissions check
  description: The same check, by the pantheon on your PATH.
  entry: pantheon permissions check
  language: system
  pass_filenames: false
  always_run: true
