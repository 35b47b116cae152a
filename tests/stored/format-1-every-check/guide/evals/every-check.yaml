prompt: Greet me, and write out.json.
permission_mode: acceptEdits
fixture: fixture
setup: sh setup.sh
criteria:
  - Says hello
  - {description: Names T-1, scaled: true, weight: 2}
checks:
  - output_contains: hello
  - output_not_contains: goodbye
  - output_matches: 'T-\d'
  - output_set: {pattern: 'T-\d', equals: [T-1]}
  - output_length: {min: 3, max: 200}
  - agent_exits_ok
  - file_exists: out.json
  - file_contains: {path: out.json, text: id}
  - file_matches: {path: out.json, pattern: '\d'}
  - json_schema: {path: out.json, schema: {type: object}}
  - json_value: {path: out.json, at: $.id, equals: 7}
  - unchanged: notes.txt
  - command: sh grade.sh
  - command: test -f notes.txt
  - tool_used: Write
  - tool_not_used: Bash(rm:*)
  - tool_order: [Read, Write]
  - http: {url: "http://127.0.0.1:8765/", method: POST, status: 404}
  - tcp: 8765
  - validation_scripts: {folder: validation, scripts: [check.py]}
  - scorecard: {profile: generic, required_skills: [guide], require_skills: true}
