prompt: Write a commit message. The export button crashed on an empty table, and now it saves an empty file.
checks:
  - output_matches: "(?m)^repair: .{1,52}$"
criteria:
  - The body says that the export crashed
