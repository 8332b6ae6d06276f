# Tuesday to Thursday were wrong. The weekly DAG runs on Mondays, so its step must reach the run of 2025-03-10.
guard() { lineage-guard "$@" --airflow-python "$AIRFLOW_PYTHON"; }
fail() { echo "$*"; exit 1; }

guard rebuild raw.crates --from 2025-03-04 --to 2025-03-06 --format json >out.json 2>err || fail "rebuild failed: $(cat err)"
"$AIRFLOW_PYTHON" - <<'END'
import json, re, sys
steps = {step["job"]: step for step in json.load(open("out.json"))["steps"]}
step = steps["weekly:total"]
if not (max(re.findall(r"\d{4}-\d\d-\d\d", step["command"]), default="") >= "2025-03-10"):
    sys.exit(f"it clears no run: {step['command']}")
END
