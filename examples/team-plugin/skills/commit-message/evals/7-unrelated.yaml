prompt: How do I undo my last commit and keep the changes?
expect_skill: false
