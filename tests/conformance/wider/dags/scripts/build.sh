#!/usr/bin/env bash
set -euo pipefail
cd /opt/warehouse
dbt build --select "$1"
