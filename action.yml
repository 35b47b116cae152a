# The Marketplace wants a name that no other action has, and one is called "Skill Eval".
name: skill-eval for Agent Skills
description: Test Agent Skills against the real agent CLI, and keep the result in one pull request comment.
branding:
  icon: check-circle
  color: purple

inputs:
  skill-path:
    description: Test this skill, eval file or folder of skills. Give several on separate lines. The default is the workspace.
  skill-name:
    description: Use this name for the comment and the artifact. The default is the last part of `skill-path`.
  changed-only:
    description: On a pull request, run only the skills whose files it touches.
    default: "false"
  compare-triggers:
    description: When a pull request changes a description or adds a skill, also compare triggering with the base.
    default: "true"
  merge:
    description: Run nothing, and merge the shards whose artifacts were downloaded into this folder.
  history-branch:
    description: Record each run of the default branch in this git branch, together with a page that shows the trends.
  anthropic-api-key:
    description: Use this API key for Claude Code, Copilot, OpenCode and the judge.
  claude-code-oauth-token:
    description: Use this Claude subscription token instead of `anthropic-api-key`.
  openai-api-key:
    description: Use this API key for Codex, and for the judge when its provider is `openai`.
  copilot-github-token:
    description: Run Copilot on this token's Copilot plan, instead of with `anthropic-api-key`.
  cursor-api-key:
    description: Use this API key for Cursor.
  github-token:
    description: Use this token to post the comment, fetch the base commit and keep the history. The agent never gets it.
    default: ${{ github.token }}
  post-comment:
    description: Keep one comment on the pull request up to date.
    default: "true"
  pr-number:
    description: Comment on the pull request with this number. Use it when the workflow's event has no pull request.
  upload-viewer:
    description: Upload the report, the results and the trials as an artifact.
    default: "true"
  artifact-name:
    description: Give the artifact this name. The default is one that is unique in the workflow run.
  python-packages:
    description: Install these skill-eval plugins and their dependencies. Give one pip requirement on each line.
  node-version:
    description: This input is accepted and ignored, since the action sets up no Node.
    default: "22"

  # The settings of `skill-eval run`. They have no default here, since it would override eval-config.yaml.
  case:
    description: Run only these cases. Give `SUITE/CASE`, or a case's id or name, with `*` as a wildcard.
  tag:
    description: Run only the cases that have one of these tags.
  treatment:
    description: Run only these variants, out of those that a suite declares. Use `*` as a wildcard.
  triggers-only:
    description: Test only which skill each prompt loads. The whole library is installed, and the judge is not asked.
  skip-invalid:
    description: Run the valid cases and report the invalid ones as skipped, instead of refusing to start.
  shard:
    description: Split the cases into N parts, and run only part I. `skill-eval merge` joins the results.
  dry-run:
    description: Run nothing. Show which trials would run or be reused, and estimate the cost.
  pass-threshold:
    description: Fail a suite whose pass rate is below this share.
  gate:
    description: "Choose what must reach the pass threshold: the pass rate of the assertions (`rate`), or the share of cases that passed (`cases`)."
  min-lift:
    description: Fail a suite unless the skill beats the baseline by at least this many percentage points.
  fail-on-weakened-evals:
    description: Fail if a change since the base branch may have made the evals easier to pass.
  agent:
    description: Run this agent. Choose `claude-code`, `codex`, `copilot`, `opencode`, `cursor`, `command` or one from a plugin.
  agent-path:
    description: Start the agent from this program file, instead of the one that skill-eval would use.
  agent-command:
    description: Run this command line as the agent. It applies when `agent` is `command`.
  model:
    description: Have the agent use this model instead of its default.
  timeout:
    description: Give the agent this much time for each trial. An agent that runs out of time fails the trial.
  activation:
    description: Let the agent decide whether to load the skill (`natural`), or load the skill for it (`forced`).
  siblings:
    description: Also install the skills that are beside the one under test, so that the agent has to choose.
  allowed-tools:
    description: Let the agent use these tools. Write each as a permission rule of Claude Code.
  disallowed-tools:
    description: Deny the agent these tools, in addition to those that the cases and `eval-config.yaml` deny.
  permission-mode:
    description: Run Claude Code in this permission mode.
  pass-env:
    description: Pass these environment variables on to the trials. Use `*` as a wildcard.
  sandbox:
    description: Choose whether the agent's commands run in a sandbox. With `auto`, they do in cases that let the agent run any command.
  container:
    description: Use this container engine for cases that have a Dockerfile. With `off`, they run without a container.
  prepare:
    description: Run this command to install what the skill needs. With `auto`, skill-eval installs the packages that the skill declares.
  ignore:
    description: Do not count changes to these paths in the workspace. The usual cache folders are always ignored.
  keep-workspace:
    description: Keep the workspace of each trial that did not pass, so that you can look at it.
  judge-provider:
    description: Send the requests of the judge and the simulated user to Claude (`anthropic`), or to the chat completions server at `OPENAI_BASE_URL` (`openai`).
  judge-model:
    description: Use this model to grade criteria and to play the simulated user.
  simulator-prompt:
    description: Replace the simulated user's instructions with the text of this file.
  profile:
    description: Grade every case with this scorecard too. Scorecards come from the Comet format.
  trials:
    description: Run each case this many times. The default is 1, or 4 when a flag asks for a comparison. With `auto`, trials are added until the comparison is clear, up to 10.
  baseline:
    description: Also run each case without the skill, and compare the results.
  live-baseline:
    description: Run the baseline even for cases that get your real credentials, such as those of `kubectl`.
  base-ref:
    description: Also run each case with the skill as it is at the merge base with this git ref, and compare the results.
  variant:
    description: Add a variant with this name. It uses the skill, or the folder of agent configuration, at this path.
  models:
    description: Run the cases with and without the skill on each of these models, and show which skills are still needed.
  agents:
    description: Run each suite on each of these agents, and show the results in one table.
  subject:
    description: Let this variant decide whether the suite passes. The default is `with-skill`, or else the second variant that the suite declares.
  ranking:
    description: Rank the variants by these weights. You can weigh `correctness`, `cost`, `duration`, `tokens` and `quality`.
  jobs:
    description: Run this many trials at once.
  max-retries:
    description: Try a trial at most this many times when the harness breaks. The first try counts as one.
  retry-delay:
    description: Wait this long before the first retry, twice as long before the second, and so on.
  max-cost:
    description: Stop spending when the cost reaches this many US dollars.
  no-cache:
    description: Do not reuse earlier attempts and grades, and do not cache new ones.
  cache-dir:
    description: Keep the cache in this folder. The default is `skill-eval` in your user's cache folder.
  out:
    description: Write the results, reports and trials to this folder.
  export:
    description: Also write the results in these formats. `report` and `evals-results` are written beside the evals, and a plugin can add more.
  append:
    description: Add to an earlier `evals-results` export instead of replacing it.
  suggest:
    description: Ask the judge to suggest changes to the skill from the failed trials, and print its suggestions.
  verbose:
    description: Print every table, failure and warning, and a line for every trial.
  debug:
    description: Log each step to stderr. Secrets are redacted.

outputs:
  status:
    description: The result is `passed`, `failed`, `inconclusive`, `not-run` or `error`.
    value: ${{ steps.run.outputs.status }}
  pass-rate:
    description: This is the pass rate from 0 to 100, with one decimal. It is empty when nothing was scored.
    value: ${{ steps.run.outputs.pass-rate }}
  passed:
    description: This is the number of assertions that held.
    value: ${{ steps.run.outputs.passed }}
  total:
    description: This is the number of assertions that were scored.
    value: ${{ steps.run.outputs.total }}
  cases-run:
    description: This is the number of cases that ran.
    value: ${{ steps.run.outputs.cases-run }}
  results-path:
    description: This is the path of `results.json`, which is beside the reports. It is empty when nothing ran.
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

    - name: Install plugins
      if: inputs.python-packages != ''
      shell: bash
      env:
        SKILL_EVAL_PYTHON: ${{ steps.install.outputs.python }}
        LD_LIBRARY_PATH: ${{ steps.install.outputs.library-path }}
        PACKAGES: ${{ inputs.python-packages }}
      # Without dependencies, or a plugin would replace the pinned ones and fetch a package called skill-eval.
      run: |
        printf '%s\n' "$PACKAGES" > "$RUNNER_TEMP/skill-eval-packages.txt"
        "$SKILL_EVAL_PYTHON" -I -m pip install --quiet --disable-pip-version-check --no-deps \
          --requirement "$RUNNER_TEMP/skill-eval-packages.txt" || {
          echo "::error title=skill-eval::python-packages could not be installed, for the reason above." \
            "Give one pip requirement on each line, such as name==1.0 or ./folder."
          exit 2
        }

    - name: Prepare
      id: prepare
      shell: bash
      env:
        SKILL_EVAL_PYTHON: ${{ steps.install.outputs.python }}
        LD_LIBRARY_PATH: ${{ steps.install.outputs.library-path }}
        INPUT_SKILL_PATH: ${{ inputs.skill-path }}
        INPUT_SKILL_NAME: ${{ inputs.skill-name }}
        INPUT_COMPARE_TRIGGERS: ${{ inputs.compare-triggers }}
        INPUT_MERGE: ${{ inputs.merge }}
        INPUT_ARTIFACT_NAME: ${{ inputs.artifact-name }}
        INPUT_AGENT: ${{ inputs.agent }}
        INPUT_AGENT_PATH: ${{ inputs.agent-path }}
        INPUT_AGENTS: ${{ inputs.agents }}
        INPUT_CASE: ${{ inputs.case }}
        INPUT_MODEL: ${{ inputs.model }}
        INPUT_MODELS: ${{ inputs.models }}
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

    - name: Install Copilot or OpenCode
      if: steps.prepare.outputs.npm-packages != ''
      shell: bash
      env:
        PACKAGES: ${{ steps.prepare.outputs.npm-packages }}
      # Away from the checkout, whose .npmrc could name another registry. The versions are exact, and there
      # is no lock file, which would tie the install to one registry's addresses.
      run: | # zizmor: ignore[adhoc-packages]
        mkdir -p "$RUNNER_TEMP/skill-eval/npm"
        cd "$RUNNER_TEMP/skill-eval/npm"
        read -r -a packages <<< "$PACKAGES"
        npm install --prefix . --no-save --no-package-lock --no-audit --no-fund "${packages[@]}" || {
          echo "::error title=skill-eval::npm could not install $PACKAGES, for the reason above." \
            "Set up Node in an earlier step, or name the program with agent-path."
          exit 2
        }

    - name: Install ripgrep
      if: steps.prepare.outputs.ripgrep != '' && runner.environment == 'github-hosted'
      shell: bash
      # Without it the run says that OpenCode needs it, so a failure here need not stop the step.
      continue-on-error: true
      run: |
        if command -v rg > /dev/null; then exit 0; fi
        if [ "$RUNNER_OS" = macOS ]; then exec brew install --quiet ripgrep; fi
        if [ "$RUNNER_OS" = Windows ]; then exec choco install --yes --no-progress ripgrep; fi
        apt=(apt-get -qq -o DPkg::Lock::Timeout=120)
        if command -v sudo > /dev/null; then apt=(sudo --non-interactive "${apt[@]}"); fi
        "${apt[@]}" update
        "${apt[@]}" install --yes --no-install-recommends ripgrep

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
        INPUT_COMPARE_TRIGGERS: ${{ inputs.compare-triggers }}
        INPUT_MERGE: ${{ inputs.merge }}
        INPUT_HISTORY_BRANCH: ${{ inputs.history-branch }}
        INPUT_ANTHROPIC_API_KEY: ${{ inputs.anthropic-api-key }}
        INPUT_CLAUDE_CODE_OAUTH_TOKEN: ${{ inputs.claude-code-oauth-token }}
        INPUT_OPENAI_API_KEY: ${{ inputs.openai-api-key }}
        INPUT_COPILOT_GITHUB_TOKEN: ${{ inputs.copilot-github-token }}
        INPUT_CURSOR_API_KEY: ${{ inputs.cursor-api-key }}
        INPUT_GITHUB_TOKEN: ${{ inputs.github-token }}
        INPUT_POST_COMMENT: ${{ inputs.post-comment }}
        INPUT_PR_NUMBER: ${{ inputs.pr-number }}
        INPUT_UPLOAD_VIEWER: ${{ inputs.upload-viewer }}
        INPUT_ARTIFACT_NAME: ${{ inputs.artifact-name }}
        INPUT_PYTHON_PACKAGES: ${{ inputs.python-packages }}
        INPUT_NODE_VERSION: ${{ inputs.node-version }}
        INPUT_CASE: ${{ inputs.case }}
        INPUT_TAG: ${{ inputs.tag }}
        INPUT_TREATMENT: ${{ inputs.treatment }}
        INPUT_TRIGGERS_ONLY: ${{ inputs.triggers-only }}
        INPUT_SKIP_INVALID: ${{ inputs.skip-invalid }}
        INPUT_SHARD: ${{ inputs.shard }}
        INPUT_DRY_RUN: ${{ inputs.dry-run }}
        INPUT_PASS_THRESHOLD: ${{ inputs.pass-threshold }}
        INPUT_GATE: ${{ inputs.gate }}
        INPUT_MIN_LIFT: ${{ inputs.min-lift }}
        INPUT_FAIL_ON_WEAKENED_EVALS: ${{ inputs.fail-on-weakened-evals }}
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
        INPUT_JUDGE_PROVIDER: ${{ inputs.judge-provider }}
        INPUT_JUDGE_MODEL: ${{ inputs.judge-model }}
        INPUT_SIMULATOR_PROMPT: ${{ inputs.simulator-prompt }}
        INPUT_PROFILE: ${{ inputs.profile }}
        INPUT_TRIALS: ${{ inputs.trials }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_LIVE_BASELINE: ${{ inputs.live-baseline }}
        INPUT_BASE_REF: ${{ inputs.base-ref }}
        INPUT_VARIANT: ${{ inputs.variant }}
        INPUT_MODELS: ${{ inputs.models }}
        INPUT_AGENTS: ${{ inputs.agents }}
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
        INPUT_VERBOSE: ${{ inputs.verbose }}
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
        path: |
          ${{ steps.run.outputs.upload }}
          !${{ steps.run.outputs.upload }}/earlier-runs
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
