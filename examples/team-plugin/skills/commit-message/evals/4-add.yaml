prompt: Write a commit message for this. Reports can now be exported as CSV.
checks:
  - output_matches: "(?m)^add: .{1,55}$"
