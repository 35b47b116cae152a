prompt: Greet me, and leave a note.
permission_mode: acceptEdits
criteria: [Says hello, Says goodbye]
checks:
  - file_contains: {path: note.txt, text: noted}
  - {command: test -s note.txt, weight: 2}
  - tool_not_used: "Bash(kubectl delete:*)"
