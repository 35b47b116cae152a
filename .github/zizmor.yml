rules:
  unpinned-uses:
    config:
      policies:
        # The examples name this action by its major tag, since a commit cannot hold its own hash.
        OWNER/skill-eval: ref-pin
        "*": hash-pin
