name: fairspec check
description: Judge a model's decisions against fairness policies. The step fails unless they pass.

inputs:
  policies:
    description: Policy files or folders, one on each line.
    default: .
  data:
    description: A data file to read in place of each policy's `path`.
  where:
    description: Use only the rows where this condition holds.
  repair:
    description: Judge this repair's expected decisions.
  today:
    description: Judge waivers as of this day, such as 2027-06-30.
  plugins:
    description: Plugins to install, one pip requirement on each line.
  python-version:
    description: The Python that fairspec runs on, 3.11 or later.
    default: "3.11"

outputs:
  verdict:
    description: "`pass`, `fail`, `undecided`, or `error` if nothing was judged."
    value: ${{ steps.check.outputs.verdict }}
  reports:
    description: A folder with report.json, report.md, report.sarif, report.xml and report.html.
    value: ${{ steps.check.outputs.reports }}

# Inputs reach the scripts as environment variables only, so that none can be read as shell code.
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: ${{ inputs.python-version }}
        update-environment: false

    - id: install
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        PLUGINS: ${{ inputs.plugins }}
      run: |
        home=$(mktemp -d "$RUNNER_TEMP/fairspec.XXXXXX")
        packages=("$GITHUB_ACTION_PATH")
        while read -r plugin; do
          if [ -n "$plugin" ]; then packages+=("$plugin"); fi
        done <<< "$PLUGINS"
        "$PYTHON" -m venv "$home/venv"
        "$home/venv/bin/python" -m pip install --quiet -- "${packages[@]}"
        # Later steps get `fairspec`, and keep their own `python`.
        mkdir "$home/bin"
        ln -s "$home/venv/bin/fairspec" "$home/bin/fairspec"
        echo "$home/bin" >> "$GITHUB_PATH"

    - id: check
      shell: bash
      env:
        POLICIES: ${{ inputs.policies }}
        DATA: ${{ inputs.data }}
        WHERE: ${{ inputs.where }}
        REPAIR: ${{ inputs.repair }}
        TODAY: ${{ inputs.today }}
      run: |
        reports=$(mktemp -d "$RUNNER_TEMP/fairspec-reports.XXXXXX")
        arguments=(${DATA:+"--data=$DATA"} ${WHERE:+"--where=$WHERE"} ${REPAIR:+"--repair=$REPAIR"} ${TODAY:+"--today=$TODAY"})
        for suffix in json md sarif xml html; do arguments+=(-o "$reports/report.$suffix"); done
        arguments+=(--)
        while read -r policy; do
          if [ -n "$policy" ]; then arguments+=("$policy"); fi
        done <<< "$POLICIES"

        # The log quotes group names, which the runner must not take for its own commands.
        token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
        echo "::stop-commands::$token"
        code=0
        fairspec check "${arguments[@]}" 2>&1 || code=$?
        echo "::$token::"

        case $code in 0) verdict=pass ;; 1) verdict=fail ;; 3) verdict=undecided ;; *) verdict=error ;; esac
        printf 'verdict=%s\nreports=%s\n' "$verdict" "$reports" >> "$GITHUB_OUTPUT"
        if [ -f "$reports/report.md" ]; then cat "$reports/report.md" >> "$GITHUB_STEP_SUMMARY"; fi
        exit "$code"
