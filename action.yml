# The Marketplace wants a name that no other action has, and one is called "Skill Eval".
name: skill-eval for Agent Skills
description: Test Agent Skills against the real agent CLI, and keep the result in one pull request comment.
branding:
  icon: check-circle
  color: purple

inputs:
  skill-path:
    description: A skill, an eval file or a folder of skills, or several, one a line. By default, the workspace.
  skill-name:
    description: Names the comment and the artifact. By default, the last part of skill-path.
  changed-only:
    description: On a pull request, run only the skills whose files it touches.
    default: "false"
  merge:
    description: Run nothing, and merge the shards whose artifacts were downloaded into this folder.
  anthropic-api-key:
    description: The key for Claude Code and the judge.
  claude-code-oauth-token:
    description: A Claude subscription's token, in place of anthropic-api-key.
  openai-api-key:
    description: The key for Codex.
  cursor-api-key:
    description: The key for Cursor.
  github-token:
    description: Posts the comment and fetches the base commit. The agent never gets it.
    default: ${{ github.token }}
  post-comment:
    description: Keep one comment on the pull request up to date.
    default: "true"
  pr-number:
    description: The pull request to comment on, where the event has none.
  upload-viewer:
    description: Upload the report, the results and the trials as an artifact.
    default: "true"
  artifact-name:
    description: The artifact's name. By default, one that is unique in the run.
  node-version:
    description: Accepted and unused, since the action needs no Node.
    default: "22"

  # The settings of `skill-eval run`. They have no default here, since it would override eval-config.yaml.
  case:
    description: Run only cases whose id or name matches this glob.
  tag:
    description: Run only cases with one of these tags.
  treatment:
    description: Run these of a suite's declared variants; * is a wildcard.
  skip-invalid:
    description: Run the valid cases, and report the invalid ones as skipped.
  shard:
    description: Run part I of N of the cases, as I/N.
  dry-run:
    description: Show the trials to run and to reuse, with a cost estimate.
  pass-threshold:
    description: "Lowest pass rate that passes: 0.8, 80 or 80%."
  gate:
    description: Gate on the pass rate, or on the share of passed cases.
  min-lift:
    description: Must be better than the baseline by this many points.
  agent:
    description: "The agent: claude-code, codex, cursor, command, or a plugin's name."
  agent-path:
    description: The agent's program, in place of the packaged one.
  agent-command:
    description: The command line that the command agent runs.
  model:
    description: The agent's model, in place of its own default.
  timeout:
    description: "The agent's time for one trial: seconds, or 2m."
  activation:
    description: Let the agent choose the skill, or load it by force.
  siblings:
    description: Install the neighbouring skills too.
  allowed-tools:
    description: Tools to grant, such as Read,Bash(kubectl get:*).
  disallowed-tools:
    description: Tools to deny. Deny lists add up.
  permission-mode:
    description: Claude Code's permission mode.
  pass-env:
    description: Environment variables to hand on to trials; * is a wildcard.
  sandbox:
    description: Confine commands; auto does so for a bare Bash.
  container:
    description: The engine for cases that have a Dockerfile.
  prepare:
    description: A command that installs what the skill needs; auto installs what it declares.
  ignore:
    description: More paths that count as no change, besides the usual caches.
  keep-workspace:
    description: Keep the folder of each trial that did not pass.
  judge-model:
    description: The model that grades criteria and plays the user.
  simulator-prompt:
    description: A file that replaces the simulated user's instructions.
  profile:
    description: Add this scorecard to every case.
  trials:
    description: Trials a case, or auto. 1, or 4 with a comparison flag.
  baseline:
    description: Also run without the skill.
  live-baseline:
    description: Run without the skill even where a case holds live credentials.
  base-ref:
    description: Also run the skill as it is at the merge base with this git ref.
  variant:
    description: Also run a skill folder or an agent config folder, as NAME=PATH.
  subject:
    description: The variant that gates.
  ranking:
    description: Weights for ranking variants, as correctness=0.6,cost=0.28,duration=0.12.
  jobs:
    description: Trials to run at once.
  max-retries:
    description: Tries in all for a trial that meets an infrastructure error.
  retry-delay:
    description: Seconds before a retry, times the number of the try.
  max-cost:
    description: Stop spending at this many US dollars.
  no-cache:
    description: Neither reuse nor keep attempts and grades.
  cache-dir:
    description: Where attempts and grades are kept for reuse.
  out:
    description: The folder for results, reports and trials.
  export:
    description: "Also write files beside the evals: report, evals-results."
  append:
    description: Add to an evals-results export instead of clearing it.
  suggest:
    description: Add one Claude call's suggestions to the report export.
  debug:
    description: Log each step to stderr, with secrets redacted.

outputs:
  status:
    description: passed, failed, inconclusive, not-run or error.
    value: ${{ steps.run.outputs.status }}
  pass-rate:
    description: From 0 to 100, with one decimal. Empty when nothing was scored.
    value: ${{ steps.run.outputs.pass-rate }}
  passed:
    description: The number of assertions that held.
    value: ${{ steps.run.outputs.passed }}
  total:
    description: The number of assertions that were scored.
    value: ${{ steps.run.outputs.total }}
  cases-run:
    description: The number of cases that ran.
    value: ${{ steps.run.outputs.cases-run }}
  results-path:
    description: The path of results.json, beside the reports. Empty when nothing ran.
    value: ${{ steps.run.outputs.results-path }}

runs:
  using: composite
  steps:
    - name: Look for Python
      id: host
      shell: bash
      run: |
        probe='import ensurepip, sys; assert (3, 11) <= sys.version_info < (3, 15); print(sys.executable)'
        echo "python=$(python3 -I -c "$probe" 2>/dev/null)" >> "$GITHUB_OUTPUT"

    - name: Get Python
      id: fetched
      if: steps.host.outputs.python == ''
      uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
      with:
        python-version: "3.12"
        update-environment: false

    - name: Install into a private environment
      id: install
      shell: bash
      env:
        HOST_PYTHON: ${{ steps.host.outputs.python }}
        FETCHED_PYTHON: ${{ steps.fetched.outputs.python-path }}
      run: |
        cannot_install() {
          echo "::error title=skill-eval::The install failed, for the reason above." \
            "skill-eval needs Linux with glibc 2.28 or later, macOS, or Windows x64." \
            "In place of Alpine use an image such as Debian's, and on Windows on ARM use WSL 2."
          exit 2
        }
        # Outside a hosted runner's tool cache, setup-python's build does not find its own libpython.
        if [ -n "$FETCHED_PYTHON" ] && [ "$RUNNER_OS" = Linux ]; then
          export LD_LIBRARY_PATH="${FETCHED_PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        fi
        pins="$GITHUB_ACTION_PATH/requirements/runtime.txt"
        venv="$RUNNER_TEMP/skill-eval/venv-$(cksum < "$pins" | cut -d ' ' -f 1)"
        python="$venv/bin/python"
        if [ "$RUNNER_OS" = Windows ]; then python="$venv/Scripts/python.exe"; fi
        if [ ! -e "$venv/complete" ]; then
          "${HOST_PYTHON:-$FETCHED_PYTHON}" -I -m venv "$venv" || cannot_install
          "$python" -I -m pip install --quiet --disable-pip-version-check --no-compile --no-deps \
            --only-binary :all: --require-hashes --requirement "$pins" || cannot_install
          touch "$venv/complete"
        fi
        echo "python=$python" >> "$GITHUB_OUTPUT"
        echo "library-path=${LD_LIBRARY_PATH:-}" >> "$GITHUB_OUTPUT"

    - name: Prepare
      id: prepare
      shell: bash
      env:
        SKILL_EVAL_PYTHON: ${{ steps.install.outputs.python }}
        LD_LIBRARY_PATH: ${{ steps.install.outputs.library-path }}
        INPUT_SKILL_PATH: ${{ inputs.skill-path }}
        INPUT_SKILL_NAME: ${{ inputs.skill-name }}
        INPUT_MERGE: ${{ inputs.merge }}
        INPUT_ARTIFACT_NAME: ${{ inputs.artifact-name }}
        INPUT_AGENT: ${{ inputs.agent }}
        INPUT_CASE: ${{ inputs.case }}
        INPUT_MODEL: ${{ inputs.model }}
        INPUT_SHARD: ${{ inputs.shard }}
        INPUT_TAG: ${{ inputs.tag }}
        INPUT_TREATMENT: ${{ inputs.treatment }}
        INPUT_NO_CACHE: ${{ inputs.no-cache }}
        INPUT_CACHE_DIR: ${{ inputs.cache-dir }}
      run: '"$SKILL_EVAL_PYTHON" -E -X utf8 "$GITHUB_ACTION_PATH/entrypoint.py" prepare'

    - name: Install Codex
      if: steps.prepare.outputs.codex != '' && inputs.agent-path == ''
      shell: bash
      env:
        SKILL_EVAL_PYTHON: ${{ steps.install.outputs.python }}
        LD_LIBRARY_PATH: ${{ steps.install.outputs.library-path }}
      run: |
        "$SKILL_EVAL_PYTHON" -I -m pip install --quiet --disable-pip-version-check --no-deps \
          --only-binary :all: --require-hashes --requirement "$GITHUB_ACTION_PATH/requirements/codex.txt"

    - name: Restore earlier trials
      if: steps.prepare.outputs.store != ''
      continue-on-error: true
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.prepare.outputs.store }}
        key: ${{ steps.prepare.outputs.cache-key }}
        restore-keys: ${{ steps.prepare.outputs.cache-prefix }}

    - name: Run the evals
      id: run
      shell: bash
      env:
        SKILL_EVAL_PYTHON: ${{ steps.install.outputs.python }}
        LD_LIBRARY_PATH: ${{ steps.install.outputs.library-path }}
        INPUT_SKILL_PATH: ${{ inputs.skill-path }}
        INPUT_SKILL_NAME: ${{ inputs.skill-name }}
        INPUT_CHANGED_ONLY: ${{ inputs.changed-only }}
        INPUT_MERGE: ${{ inputs.merge }}
        INPUT_ANTHROPIC_API_KEY: ${{ inputs.anthropic-api-key }}
        INPUT_CLAUDE_CODE_OAUTH_TOKEN: ${{ inputs.claude-code-oauth-token }}
        INPUT_OPENAI_API_KEY: ${{ inputs.openai-api-key }}
        INPUT_CURSOR_API_KEY: ${{ inputs.cursor-api-key }}
        INPUT_GITHUB_TOKEN: ${{ inputs.github-token }}
        INPUT_POST_COMMENT: ${{ inputs.post-comment }}
        INPUT_PR_NUMBER: ${{ inputs.pr-number }}
        INPUT_UPLOAD_VIEWER: ${{ inputs.upload-viewer }}
        INPUT_ARTIFACT_NAME: ${{ inputs.artifact-name }}
        INPUT_NODE_VERSION: ${{ inputs.node-version }}
        INPUT_CASE: ${{ inputs.case }}
        INPUT_TAG: ${{ inputs.tag }}
        INPUT_TREATMENT: ${{ inputs.treatment }}
        INPUT_SKIP_INVALID: ${{ inputs.skip-invalid }}
        INPUT_SHARD: ${{ inputs.shard }}
        INPUT_DRY_RUN: ${{ inputs.dry-run }}
        INPUT_PASS_THRESHOLD: ${{ inputs.pass-threshold }}
        INPUT_GATE: ${{ inputs.gate }}
        INPUT_MIN_LIFT: ${{ inputs.min-lift }}
        INPUT_AGENT: ${{ inputs.agent }}
        INPUT_AGENT_PATH: ${{ inputs.agent-path }}
        INPUT_AGENT_COMMAND: ${{ inputs.agent-command }}
        INPUT_MODEL: ${{ inputs.model }}
        INPUT_TIMEOUT: ${{ inputs.timeout }}
        INPUT_ACTIVATION: ${{ inputs.activation }}
        INPUT_SIBLINGS: ${{ inputs.siblings }}
        INPUT_ALLOWED_TOOLS: ${{ inputs.allowed-tools }}
        INPUT_DISALLOWED_TOOLS: ${{ inputs.disallowed-tools }}
        INPUT_PERMISSION_MODE: ${{ inputs.permission-mode }}
        INPUT_PASS_ENV: ${{ inputs.pass-env }}
        INPUT_SANDBOX: ${{ inputs.sandbox }}
        INPUT_CONTAINER: ${{ inputs.container }}
        INPUT_PREPARE: ${{ inputs.prepare }}
        INPUT_IGNORE: ${{ inputs.ignore }}
        INPUT_KEEP_WORKSPACE: ${{ inputs.keep-workspace }}
        INPUT_JUDGE_MODEL: ${{ inputs.judge-model }}
        INPUT_SIMULATOR_PROMPT: ${{ inputs.simulator-prompt }}
        INPUT_PROFILE: ${{ inputs.profile }}
        INPUT_TRIALS: ${{ inputs.trials }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_LIVE_BASELINE: ${{ inputs.live-baseline }}
        INPUT_BASE_REF: ${{ inputs.base-ref }}
        INPUT_VARIANT: ${{ inputs.variant }}
        INPUT_SUBJECT: ${{ inputs.subject }}
        INPUT_RANKING: ${{ inputs.ranking }}
        INPUT_JOBS: ${{ inputs.jobs }}
        INPUT_MAX_RETRIES: ${{ inputs.max-retries }}
        INPUT_RETRY_DELAY: ${{ inputs.retry-delay }}
        INPUT_MAX_COST: ${{ inputs.max-cost }}
        INPUT_NO_CACHE: ${{ inputs.no-cache }}
        INPUT_CACHE_DIR: ${{ inputs.cache-dir || steps.prepare.outputs.store }}
        INPUT_OUT: ${{ inputs.out || steps.prepare.outputs.out }}
        INPUT_EXPORT: ${{ inputs.export }}
        INPUT_APPEND: ${{ inputs.append }}
        INPUT_SUGGEST: ${{ inputs.suggest }}
        INPUT_DEBUG: ${{ inputs.debug }}
      # With exec no shell stays behind as an ancestor of the agent, holding the token in its environment.
      run: exec "$SKILL_EVAL_PYTHON" -E -X utf8 "$GITHUB_ACTION_PATH/entrypoint.py"

    - name: Keep the trials for later runs
      if: always() && steps.prepare.outputs.store != '' && steps.run.outputs.cases-run != '0'
      continue-on-error: true
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.prepare.outputs.store }}
        key: ${{ steps.prepare.outputs.cache-key }}

    - name: Upload the report
      id: upload
      if: always() && steps.run.outputs.upload != ''
      continue-on-error: true
      uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      with:
        name: ${{ steps.prepare.outputs.artifact-name }}
        path: ${{ steps.run.outputs.upload }}
        include-hidden-files: true
        overwrite: true

    - name: Explain a failed upload
      if: always() && steps.upload.outcome == 'failure'
      shell: bash
      env:
        SHARD: ${{ inputs.shard }}
      run: |
        if [ -n "$SHARD" ]; then
          echo "::error title=skill-eval::This shard's results could not be uploaded, so they cannot be merged." \
            "Run this job again. On GitHub Enterprise Server, run without shards."
          exit 3
        fi
        echo "::warning title=skill-eval::The report could not be uploaded. The verdict stands." \
          "On GitHub Enterprise Server, set upload-viewer: false and upload the folder of results-path yourself."
