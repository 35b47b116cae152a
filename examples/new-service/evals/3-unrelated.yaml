name: Stays out of a general question
prompt: In one sentence, what is a service mesh?
expect_skill: false
