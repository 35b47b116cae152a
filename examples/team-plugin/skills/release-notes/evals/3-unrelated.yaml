prompt: Which part of a semantic version changes for a bug fix?
expect_skill: false
