# Who delegates to whom, and what a handoff holds. Agents read this as
# pantheon://routing; the `task` rules in their frontmatter enforce it.
#
# OpenCode lets a subagent start no subagent of its own unless subagent_depth
# is raised, so all delegation goes through zeus.
version: 1

delegation:
  zeus:
    - target: athena
      when: The work is large or its design is open.
    - target: apollo
      when: Something must be found or explained in the code.
    - target: hermes
      when: Server-side code must change.
    - target: aphrodite
      when: The user interface must change.
    - target: demeter
      when: A schema, query or migration is involved.
    - target: themis
      when: A change is ready for review.
    - target: prometheus
      when: The build, CI or deployment must change.
    - target: hephaestus
      when: Prompts, retrieval or a model pipeline must change.
    - target: nyx
      when: A running system fails or is slow, and the cause is unknown.
    - target: gaia
      when: Satellite or aerial imagery must be assessed.
    - target: iris
      when: Work is ready to commit, propose or release.
    - target: mnemosyne
      when: A decision, plan or lesson should be kept.
    - target: talos
      when: The fix is small and its cause is known.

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
