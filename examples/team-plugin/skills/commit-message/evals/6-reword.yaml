prompt: Reword the commit message "fixed stuff". Login no longer hangs on a wrong password.
checks:
  - output_matches: "(?m)^repair: .{1,52}$"
