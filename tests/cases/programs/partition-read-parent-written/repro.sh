# One DAG inserts into a partitioned table and another reads one partition of it; the PARTITION OF statement is under `views`.
# A missing-dependency error on the partition or its parent, and no warning that nobody writes the partition.
lineage-guard check --airflow-python "$AIRFLOW_PYTHON" --format json > out.json 2> err.txt
python3 - <<'PY'
import json, sys
found = [(f["rule"], f["job"], f["relation"]) for f in json.load(open("out.json"))["findings"] if f["severity"] != "info"]
if [row[:2] for row in found] != [("missing-dependency", "summary:count")]:
    sys.exit(f"wanted one missing-dependency for summary:count, got {found}")
PY
