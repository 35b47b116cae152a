prompt: What is the difference between a merge and a rebase?
expect_skill: false
