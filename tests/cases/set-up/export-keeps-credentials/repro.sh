# Tasks pass credentials in the usual ways of their tools, and the user writes an export to hand to another machine.
# None of the credentials may be in the export.
guard() { lineage-guard "$@" --airflow-python "$AIRFLOW_PYTHON"; }
fail() { echo "$*"; exit 1; }

guard probe --out dags.json >out || fail "set-up: probe failed"
! grep -o 'Mint.Quartz' dags.json >found || fail "the export holds:" $(sort -u found)
