prompt: What is two and two?
expect_skill: false
