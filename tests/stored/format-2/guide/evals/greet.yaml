prompt: Greet me, and leave a note.
category: greetings
permission_mode: acceptEdits
criteria: [Says hello, Says goodbye]
checks:
  - output_contains: hello
  - file_contains: {path: note.txt, text: noted}
  - {command: sh grade.sh, weight: 2}
  - tool_not_used: "Bash(kubectl delete:*)"
