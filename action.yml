name: lineage-guard
description: Fails a pull request that makes a job read a table that nothing waits for.
inputs:
  folder:
    description: The folder that holds lineage_guard.yml.
    default: .
  fail-on:
    description: error, warning, info or never.
    default: error
  airflow-python:
    description: The Python that has Airflow, if it is neither configured nor on PATH.
    default: ""
  comment:
    description: Whether to keep one comment for the folder up to date on the pull request.
    default: "true"
  token:
    description: The token to comment with.
    default: ${{ github.token }}
runs:
  using: composite
  steps:
    - name: Install
      shell: bash
      run: |
        python3 -m venv "$RUNNER_TEMP/lineage-guard"
        "$RUNNER_TEMP/lineage-guard/bin/pip" install --quiet "$GITHUB_ACTION_PATH"
    # This step runs the pull request's DAG files, so it is not given the token.
    - name: Check
      shell: bash
      env:
        FOLDER: ${{ inputs.folder }}
        FAIL_ON: ${{ inputs.fail-on }}
        AIRFLOW_PYTHON: ${{ inputs.airflow-python }}
        BASE: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
        PROPOSED: ${{ github.event.pull_request.head.sha }}
        NUMBER: ${{ github.event.pull_request.number }}
      run: |
        # A pull request is checked out merged into its target, which may have moved on since the event's base.
        merged=$(git -C "$FOLDER" rev-parse --verify --quiet 'HEAD^2') || merged=
        if [ -n "$NUMBER" ] && [ -n "$merged" ] && [ "$merged" = "${PROPOSED:-$merged}" ]; then
          BASE=$(git -C "$FOLDER" rev-parse 'HEAD^1')
        fi
        report="$RUNNER_TEMP/lineage-guard.md"
        printf '<!-- lineage-guard -->\n### lineage-guard\n\nThe check could not run; its log says why.\n' > "$report"
        status=0
        "$RUNNER_TEMP/lineage-guard/bin/lineage-guard" -C "$FOLDER" check --fail-on "$FAIL_ON" \
          --format github --markdown-file "$report" \
          ${BASE:+--base "$BASE"} ${AIRFLOW_PYTHON:+--airflow-python "$AIRFLOW_PYTHON"} || status=$?
        cat "$report" >> "$GITHUB_STEP_SUMMARY"
        exit "$status"
    - name: Comment
      if: ${{ !cancelled() && inputs.comment == 'true' && github.event.pull_request.number }}
      shell: bash
      env:
        GH_TOKEN: ${{ inputs.token }}
        FOLDER: ${{ inputs.folder }}
        NUMBER: ${{ github.event.pull_request.number }}
      run: |
        issues="repos/$GITHUB_REPOSITORY/issues"
        comment="$RUNNER_TEMP/lineage-guard-comment.md"
        # Each folder has a comment of its own, known by its first line.
        inside=$(git -C "$FOLDER" rev-parse --show-prefix) || inside=$FOLDER
        marker="<!-- lineage-guard ${inside:+$(printf %s "$inside" | git hash-object --stdin) }-->"
        { echo "$marker"; tail -n +2 "$RUNNER_TEMP/lineage-guard.md"; } > "$comment"
        ours=".[] | select(.body | startswith(\"$marker\")) | .id"
        found=$(gh api --paginate "$issues/$NUMBER/comments" --jq "$ours") || found=
        id=${found%%$'\n'*}
        if [ -n "$id" ]; then request=(PATCH "$issues/comments/$id"); else request=(POST "$issues/$NUMBER/comments"); fi
        gh api --silent --method "${request[@]}" --field "body=@$comment" \
          || echo "::notice::The result could not be posted as a comment; it is in the job's summary."
