# The same cases on two agents. The first variant is the baseline, and the second is gated.
variants:
  claude-code: {agent: claude-code}
  codex: {agent: codex}
allowed_tools: [Read, "Edit(./**)", "Bash(mkdir:*)"]
