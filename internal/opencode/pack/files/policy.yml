# What the built-in agents never do. `pantheon agents eject policy.yml` makes
# this your policy, and `pantheon permissions check` then holds the team to it.
# Zeus is not among the readers, since what he has others do would count as his.
rules:
  - name: Readers never edit
    never: {action: edit}
    agents: [apollo, athena, gaia, iris, nyx, themis]

  - name: Read-only agents have no shell
    never: {action: bash}
    agents: [apollo, athena, gaia, mnemosyne]

  - name: A reader asks before a redirection
    ask_first: {action: bash, resource: "*>*"}
    agents: [iris, nyx, themis]

  - name: A reader asks before git writes a file
    ask_first: {action: bash, resource: "git * --output*"}
    agents: [iris, nyx, themis]

  - name: A reader asks before git takes a setting
    ask_first: {action: bash, resource: "git -*"}
    agents: [iris, nyx, themis]

  - name: Iris asks before a forced push
    ask_first: {action: bash, resource: "git push *origin* --force*"}
    agents: [iris]

  - name: Mnemosyne stays out of OpenCode's folder
    never: {action: edit, resource: "*.opencode/*"}
    agents: [mnemosyne]

  - name: Mnemosyne stays out of the agents' sources
    never: {action: edit, resource: "*.pantheon/agents/*"}
    agents: [mnemosyne]

  - name: No session leaves the project's rules
    never: {action: opencode_session_move}
    agents: [aphrodite, apollo, athena, demeter, gaia, hephaestus, hermes, iris, mnemosyne, nyx, prometheus, talos, themis, zeus]

  - name: A reader makes no worktree
    never: {action: opencode_worktree_create}
    agents: [apollo, athena, gaia, iris, mnemosyne, nyx, themis]
