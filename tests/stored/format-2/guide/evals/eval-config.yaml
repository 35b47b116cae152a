pass_threshold: 50
baseline: true
