# Two DAG files start the same installed framework, whose start-up fails on a missing native library and cannot be entered twice.
# Both files show the true cause, as in Airflow, which loads each file in its own process.
site=$(mktemp -d); trap 'rm -r "$site"' EXIT
cat > "$site/appframe.py" <<'PY'
starting = False


def start():
    global starting
    if starting:
        raise RuntimeError("start() was entered twice")
    starting = True
    raise OSError("libshapes.so was not found")
PY
mkdir dags
for name in first second; do
  printf 'import appframe\nfrom airflow.sdk import DAG\n\nappframe.start()\nwith DAG("%s"):\n    pass\n' $name > dags/$name.py
done
PYTHONPATH="$site" lineage-guard check --airflow-python "$AIRFLOW_PYTHON" --format json > out.json 2> err.txt
python3 - <<'PY'
import json, sys
causes = [row["cause"] for row in json.load(open("out.json"))["coverage"]["failed_files"]]
if len(causes) != 2 or not all("libshapes" in cause for cause in causes):
    sys.exit(f"causes: {[cause[:60] for cause in causes]}")
PY
