# The DAGs are checked from an export, and a wait is removed from a DAG file that lies beside it.
# The check must say that it is out of date, or fail.
guard() { lineage-guard "$@" --airflow-python "$AIRFLOW_PYTHON"; }
fail() { echo "$*"; exit 1; }

guard probe --out dags.json >out || fail "set-up: probe failed"
sed -i 's/{dags: \[dags\]}/{dags: [dags], export: dags.json}/' lineage_guard.yml
sed -i 's/wait("loader", "load") >> //' dags/reader.py
lineage-guard check >out 2>&1; status=$?
[ $status != 0 ] || grep -q dags.json out || fail "exit 0, and no word about the export: $(tail -2 out | head -1)"
