#!/usr/bin/env bash
# A ClickHouse materialized view sends its rows TO another table.
# That table is written.
lineage-guard sql load.sql --dialect clickhouse --format json > out.json
python3 - <<'END'
import json, sys
found = json.load(open("out.json"))["files"][0]
print("reads", found["reads"], "writes", found["writes"], "dynamic", found["dynamic"])
sys.exit(not ("shop.daily_totals" in found["writes"] and found["reads"] == ["shop.sales"]))
END
