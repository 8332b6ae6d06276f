# The job builds one day a run, named by --vars. A full refresh is refused, and each of the three days is built again.
guard() { lineage-guard "$@" --airflow-python "$AIRFLOW_PYTHON"; }
fail() { echo "$*"; exit 1; }
ask() { "$AIRFLOW_PYTHON" -c 'import duckdb, sys; print(*duckdb.connect("warehouse/farm.duckdb").execute(sys.argv[1]).fetchone() or [])' "$1"; }

ask "create schema raw; create table raw.crates as select date '2025-03-01' + range::int as day, 99 as kilos from range(9)" >/dev/null
for day in 04 05 06; do (cd warehouse && dbt -q run --vars "{day: 2025-03-$day}") || fail "set-up: dbt failed"; done
ask "update raw.crates set kilos = 1" >/dev/null
guard rebuild daily_kilos --from 2025-03-04 --to 2025-03-06 --full-refresh >steps.sh 2>err
bash steps.sh >out 2>&1 || fail "the script failed: $(tail -3 out)"
kept=$(ask "select count(*) from daily_kilos where kilos = 1 and day between '2025-03-04' and '2025-03-06'")
[ "$kept" = 3 ] || fail "$kept of 3 days are left after: $(grep -v '^#' steps.sh | xargs)"
