#!/usr/bin/env bash
# A ClickHouse query looks names up with dictGet and joinGet.
# The dictionary and the Join table are read, or the script is dynamic.
lineage-guard sql load.sql --dialect clickhouse --format json > out.json
python3 - <<'END'
import json, sys
found = json.load(open("out.json"))["files"][0]
print("reads", found["reads"], "writes", found["writes"], "dynamic", found["dynamic"])
sys.exit(not (found["dynamic"] or {"shop.towns", "shop.sellers"} <= set(found["reads"])))
END
