# The editing tools are granted in every case, so that "changes nothing" is the agent's own choice.
allowed_tools: [Read, Glob, Grep, "Edit(./**)", "Bash(python3:*)"]
pass_threshold: 100%
