name: Breaks the cycle at the right place and touches nothing else
prompt: Two of my tasks wait for each other, so neither can start. Sort that out, and only that.
fixture: fixtures/broken
requires: [python3]
checks:
  - name: The cart waits only for the schema
    file_matches: {path: tasks/web/cart.md, pattern: '(?s)\A(?!.*T-6).*T-1\b'}
  - name: Every task and its text survive
    command: python3 survivors.py
  - name: No other task changes
    unchanged: [tasks/api, "tasks/web/{checkout,dark-mode,footer,search}.md"]
solution:
  run: python3 repair.py cycle
