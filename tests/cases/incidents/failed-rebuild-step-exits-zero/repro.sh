# The task fails, as its connection does not exist. So the script fails, though Airflow 3's `tasks test` exits with 0.
guard() { lineage-guard "$@" --airflow-python "$AIRFLOW_PYTHON"; }
fail() { echo "$*"; exit 1; }

guard rebuild raw.crates >steps.sh 2>err || fail "rebuild failed: $(cat err)"
export AIRFLOW_HOME=$PWD/home AIRFLOW__CORE__DAGS_FOLDER=$PWD/dags AIRFLOW__CORE__LOAD_EXAMPLES=False PYTHONPATH=$PWD/dags
PATH=$(dirname "$AIRFLOW_PYTHON"):$PATH
airflow db migrate >out 2>&1 && airflow dags reserialize >out 2>&1 || fail "set-up: Airflow failed"
bash steps.sh >out 2>&1 && fail "the task failed and the script exited with 0"
grep -q 'new_state=failed' out || fail "the task did not run: $(tail -5 out)"
