prompt: I removed the XML feed. What should the commit message say?
checks:
  - output_matches: "(?m)^drop: .{1,54}$"
