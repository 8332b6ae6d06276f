# The writer raises AirflowSkipException on days with nothing new, and the user asks for a fix for its reader in another DAG.
# The suggested sensor accepts a skipped writer, or a caution says that it may skip.
lineage-guard suggest --airflow-python "$AIRFLOW_PYTHON" --format json > out.json 2> err.txt
python3 - <<'PY'
import json, sys
fixes = [s for s in json.load(open("out.json"))["suggestions"] if s["downstream"] == "summary:count"]
if not fixes:
    sys.exit("nothing is suggested")
for fix in fixes:
    if fix["kind"] == "task-sensor" and "skip" not in (str(fix["code"]) + str(fix["cautions"])).lower():
        sys.exit(f"the sensor passes only on success, and its cautions are {fix['cautions']}")
PY
