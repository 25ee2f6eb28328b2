# Who delegates to whom, and what a handoff holds. Agents read this as
# pantheon://routing; zeus's `task` rules enforce it, and both follow the team.
#
# OpenCode lets a subagent start no subagent of its own unless subagent_depth
# is raised, so all delegation goes through zeus.
version: 1

delegation:
  zeus:
    - target: aphrodite
      when: "Frontend engineer — interfaces that are clear, accessible and tested"
    - target: apollo
      when: "Code scout — finds where things are and explains how they work; read-only"
    - target: athena
      when: "Planner and architect — turns a goal into steps that can each be checked; read-only"
    - target: demeter
      when: "Database engineer — schemas, queries and migrations that lose no data"
    - target: gaia
      when: "Remote sensing analyst — satellite and aerial imagery and the methods behind it; read-only"
    - target: hephaestus
      when: "AI engineer — prompts, retrieval, tool calling and their evaluation"
    - target: hermes
      when: "Backend engineer — services, APIs and business logic, with their tests"
    - target: iris
      when: "GitHub operator — branches, commits, pull requests and releases"
    - target: mnemosyne
      when: "Keeper of memory — records decisions, plans and progress, and keeps them true"
    - target: nyx
      when: "Observability analyst — explains failures and slowness from logs, metrics and traces; never edits"
    - target: prometheus
      when: "Infrastructure engineer — builds, containers, CI and deployment"
    - target: talos
      when: "Quick fixer — small, urgent changes whose cause is clear"
    - target: themis
      when: "Reviewer and quality gate — finds what is wrong with a change and proves it; never edits"

handoff:
  brief:
    goal: The outcome that is wanted, and why.
    context: The files, facts and decisions known so far. The agent sees nothing else.
    limits: What must not change, and what the user has or has not allowed.
    done_when: The check that ends the work.
  report:
    result: Done, partly done or blocked, and the answer in a few lines.
    changes: Each file that was changed.
    evidence: What was run or read, and what it showed.
    open: What is unchecked or undecided, and which agent is needed next.
