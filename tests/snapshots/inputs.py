"""Eval files that use every field, and others with every usual mistake."""

from tests.support import skill_md

GUIDE = {"guide/SKILL.md": skill_md()}

NATIVE = GUIDE | {
    "lite/SKILL.md": skill_md("lite"),
    "guide/evals/fixtures/start/notes.txt": "Notes.",
    "guide/evals/data.csv": "a,b",
    "guide/evals/grade.py": "",
    "guide/evals/prompt.txt": "From a file.",
    "guide/evals/pods.txt": "api-1",
    "guide/evals/shape.schema": '{"type": "object"}',
    "guide/evals/eval-config.yaml": """
        pass-threshold: 75%
        disallowed_tools: WebSearch
        variants:
          - no-skill
          - full
          - {name: lite, skill: ../../lite, model: haiku, env: {MODE: lite}, disallowed_tools: WebFetch}
    """,
    "guide/evals/1-everything.yaml": """
        name: Every field
        category: all
        tags: a, b
        prompt: Greet me
        notes: For authors.
        system_prompt: Be brief.
        model: sonnet
        max-turns: "9"
        max_budget_usd: $2
        timeout: 2m
        activation: forced
        trials: 2
        min_pass_share: 50%
        required: yes
        serial: true
        requires: sh
        allowed_tools: [Read, Bash(git log:*)]
        disallowed_tools: Write
        only_tools: Read Bash Skill
        permission_mode: accept-edits
        network: example.com
        fixture: start
        files:
          - {path: a.txt, content: no}
          - {path: b.csv, from: data.csv, named: true}
          - data.csv
        env: {VERSION: 1.10}
        agent_env: {ONLY: agent}
        ignore: "*.log"
        setup: [git init, python grade.py]
        teardown: echo done
        mocks:
          kubectl:
            - {args: get pods*, stdout_file: pods.txt}
            - {args: delete *, stderr: Forbidden, exit_code: 1}
          gh: hello
        mcp_mocks: {server: db, tool: ask, result: {rows: 1}}
        read_only_dirs: fixtures
        solution: {output: hello, run: touch made}
        compare: Is the clearest
        judge_model: haiku
        expected_output: A greeting.
        grading:
          rubric:
            - Mentions: for_each
            - {id: risk, description: Names the risk, pass_if: Says why, weight: 2, scaled: true}
          pass_threshold: 0.5
    """,
    "guide/evals/2-checks.yaml": """
        prompt_file: prompt.txt
        checks:
          - output_contains: [a, b]
          - {output_not_contains: c, ignore_case: true, name: No c, weight: 0}
          - output_matches: [0-9]
          - output_matches: {pattern: [x, y], count: 2, ignore_case: yes, target: trace}
          - output_not_matches: z
          - output_set: {pattern: 'T-\\d', equals: [T-1]}
          - output_length: {min: 1, max: 9}
          - output_max_length: 100
          - agent_exits_ok
          - file_exists: [a, b]
          - file_not_exists: {path: "*.bak", created: true}
          - {file_contains: README.md, text: library}
          - file_not_contains: {path: a, text: [b c, d.]}
          - file_matches: {path: a, pattern: ^2}
          - json_schema: {path: out.json, schema: shape.schema}
          - json_schema: {type: array}
          - json_value: {path: out.json, at: $.id, equals: null}
          - unchanged: tasks/**
          - command: python grade.py
          - command: {run: make, exit: nonzero, stdin: output, stdout_contains: ok, timeout: 1m}
          - tool_used: {tool: [Read, Edit], max: 3}
          - tool_not_called: Bash(rm:*)
          - tool_order: [Read, {tool: Edit, input_match: md}]
          - judge: Is kind
          - scorecard: generic
    """,
    "guide/evals/3-several.yaml": """
        timeout: 30
        cases:
          - prompt: Unrelated
            expect_skill: false
          - id: talk
            prompt: Interview me
            user: {replies: [Yes], done_when: [Done., {pattern: "bye$"}], max_turns: 3}
            criteria: Asks first
            variants:
              lite: {skill: ../../lite, prompt: Interview me briefly, checks: [output_contains: Why]}
          - prompt: Start the server
            program: {argv: [python, grade.py], prompt_via: env}
            disallowed_tools: []
            checks: [{http: "http://127.0.0.1:8000/", status: 200}, tcp: "localhost:5432"]
    """,
}

EVALS_JSON = GUIDE | {
    "guide/evals/files/sales.csv": "1",
    "guide/evals/evals.json": """
        {"skill_name": "guide", "evals": [
          // A comment, and a trailing comma.
          {"id": 1, "prompt": "Chart it", "files": ["evals/files/sales.csv"], "expected_output": "A chart",
           "assertions": ["Labels both axes", {"text": "Has a title", "passed": true}],},
          {"id": 2, "input": "Sum it", "expected_output": "The sum", "category": ""},
          {"eval_name": "typed", "question": "Check it", "should_trigger": true, "must_not": ["Swears"],
           "must_include": ["total"],
           "expectations": [{"type": "contains", "value": "42", "negate": true},
                            {"type": "regex", "pattern": "a.b", "flags": "i", "description": "Has a.b"},
                            {"type": "file_exists", "path": "out.txt"}, {"type": "content", "pattern": "^x"}]},
          {"id": 4, "prompt": "Go on", "user_replies": ["Yes"], "rubric": {"tone": "calm"}, "expected_script": "x"}
        ]}
    """,
    "guide/evals/triggers.json": '{"should_trigger": ["Chart this"], "should_not_trigger": ["Bake bread"]}',
}

OTHER_FORMATS = {
    "skillci/greet/task.json": """
        {"id": "greet", "title": "Greet", "prompt": "Greet me", "fixtureDir": "fixture", "timeoutMs": 5000,
         "checks": [{"kind": "fileExists", "path": "a"}, {"kind": "command", "cmd": "true"}],
         "judgeRubric": {"criteria": "Is kind"}}
    """,
    "skillci/greet/fixture/a": "",
    "skival/guide.md": skill_md(),
    "skival/suite.yaml": """
        version: 1
        defaults: {samples: 2, model: sonnet, runner_config: {max_turns: 3}}
        evals:
          - id: greet
            prompt: Greet me
            verify: [{type: agent_exits_ok}, {type: output_contains, values: [hello]}]
            variants: [{name: plain}, {name: guided, skill: guide.md}]
    """,
    "kit/.claude-plugin/plugin.json": '{"name": "kit"}',
    "kit/skills/guide/SKILL.md": skill_md(),
    "kit/evals/one/prompt.md": "---\nmax_turns: 4\n---\nHelp me",
    "kit/evals/one/graders/done.md": "---\ntype: regex\npattern: done\n---\n",
    "flow/SKILL.md": skill_md("flow"),
    "flow/comet/eval.yaml": """
        apiVersion: comet.eval/v1alpha1
        kind: SkillEvalManifest
        metadata: {name: flow}
        skill: {source: ..}
        evaluation:
          qualityGates: {minWeightedScore: 0.8, minPassAt1: 0.6}
          tasks:
            - {name: report, prompt: Write it, rubric: [Is tidy], expect: {files: ["*.json"]}}
    """,
}

MISTAKES = GUIDE | {
    "guide/evals/eval-config.yaml": "pass_treshold: 80\njobs: 0\nsandbox: off\nvariants: [{name: a, modle: x}]",
    "guide/evals/fields.yaml": """
        prompt: Greet me
        critera: [Says hello]
        timeout: soon
        trials: 0
        max_turns: many
        required: perhaps
        activation: sometimes
        pass_threshold: 200
        allowed_tools: Bash(git
        fixture: nowhere
        files: [{path: ../out, content: x}, missing.txt, {content: x}]
        env: [A]
        colour: blue
        mocks: {"git log": x}
        user: {max_turns: 0}
        plugins: nowhere
    """,
    "guide/evals/checks.yaml": """
        prompt: Greet me
        criteria:
          - Cites issue #12
          - {weight: 2}
          - {description: Is kind, weight: -1}
        checks:
          - output_contians: hello
          - frobnicate: x
          - output_contains: []
          - output_contains: {text: a, ignorecase: true}
          - output_matches: (
          - output_length: {min: 9, max: 1}
          - output_length: {}
          - file_exists: /etc/passwd
          - file_contains: {path: a}
          - json_schema: {schema: {type: nothing}}
          - command: {run: make, exit: maybe}
          - command: sh $SKILL_EVAL_CASE_DIR/gone.sh
          - tool_order: [Read]
          - http: localhost
          - tcp: 70000
          - agent_exits_ok: false
    """,
    "guide/evals/empty-prompt.yaml": "prompt:\ncriteria: [x]",
    "guide/evals/both.yaml": "prompt: a\nprompt_file: gone.txt\ninput: b\ncriteria: [x]",
    "guide/evals/nothing.yaml": "prompt: Greet me",
    "guide/evals/syntax.yaml": "prompt: Greet me\ncriteria:\n\t- x",
    "guide/evals/twice.yaml": "prompt: a\nprompt: b",
    "guide/evals/latin-1.yaml": "prompt: café".encode("latin-1"),
    "guide/evals/evals.json": """
        {"evals": [
          {"id": 1, "prompt": "a", "turns": ["b"], "assertions": ["x"]},
          {"id": 2, "prompt": "a", "setup": "a repository with tests", "assertions": [{"type": "odd", "value": 1}]}
        ]}
    """,
}

INPUTS = {"native": NATIVE, "evals-json": EVALS_JSON, "other-formats": OTHER_FORMATS, "mistakes": MISTAKES}
