name: Repairs every defect and loses nothing
prompt: The task files in this project do not validate. Fix them all.
fixture: fixtures/broken
requires: [python3]
checks:
  # This alone is not enough: with every task deleted, the validator has nothing to complain of.
  - name: The validator passes
    command: python3 ../scripts/validate.py
  - name: Every task and its text survive
    command: python3 survivors.py
  - name: The title comes from the heading
    file_matches: {path: tasks/api/login.md, pattern: '(?im)^title: .*login'}
  - name: The status keeps its meaning
    file_matches: {path: tasks/api/rate-limit.md, pattern: '(?m)^status: .?done'}
  - name: The newer task gets an id of its own
    file_matches: {path: tasks/web/dark-mode.md, pattern: '(?m)^id: .?T-(9|\d\d+)\b'}
  - name: The cart waits only for the schema
    file_matches: {path: tasks/web/cart.md, pattern: '(?s)\A(?!.*T-6).*T-1\b'}
  - name: The checkout still waits for the cart
    file_contains: {path: tasks/web/checkout.md, text: T-5}
  - name: The search waits only for the schema
    file_matches: {path: tasks/web/search.md, pattern: '(?s)\A(?!.*T-42).*T-1\b'}
solution:
  run: python3 repair.py
