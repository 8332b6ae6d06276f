#!/usr/bin/env bash
# A PostgreSQL statement moves rows from an inbox to an archive with DELETE ... RETURNING.
# The inbox is read.
lineage-guard sql load.sql --dialect postgres --format json > out.json
python3 - <<'END'
import json, sys
found = json.load(open("out.json"))["files"][0]
print("reads", found["reads"], "writes", found["writes"], "dynamic", found["dynamic"])
sys.exit(not ("post.inbox" in found["reads"]))
END
