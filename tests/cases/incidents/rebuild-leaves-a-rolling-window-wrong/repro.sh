# A microbatch model sums the last three days, so the days after the wrong ones are built again too.
guard() { lineage-guard "$@" --airflow-python "$AIRFLOW_PYTHON"; }
fail() { echo "$*"; exit 1; }

guard rebuild raw.crates --from 2025-03-04 --to 2025-03-06 >steps.sh 2>err
grep -q 'wider-range: It repeats the batches from 2025-03-04 on' steps.sh || fail "$(cat steps.sh)"
