"""The TPC queries alone, with no schema. An older DuckDB supplies them."""

import json
import re
import subprocess

import pytest

from dbt_lineage_guard import api
from tests.support import ROOT, write

FETCH = """
import duckdb, json, sys
name = sys.argv[1]
database = duckdb.connect(config={"autoinstall_known_extensions": False})
database.execute(f"load {name}")
print(json.dumps(dict(database.sql(f"from {name}_queries()").fetchall())))
"""
TPC_H = {
    "c_nationkey n_nationkey",
    "l_orderkey o_orderkey",
    "l_partkey p_partkey",
    "l_partkey+l_suppkey ps_partkey+ps_suppkey",
    "l_suppkey s_suppkey",
    "n_regionkey r_regionkey",
    "o_custkey c_custkey",
    "ps_partkey p_partkey",
    "ps_suppkey s_suppkey",
    "s_nationkey n_nationkey",
}
# In TPC-DS the end of a foreign key's name says which key it refers to.
DS_KEYS = {
    "addr_sk": "ca_address_sk",
    "call_center_sk": "cc_call_center_sk",
    "catalog_page_sk": "cp_catalog_page_sk",
    "cdemo_sk": "cd_demo_sk",
    "customer_sk": "c_customer_sk",
    "date_sk": "d_date_sk",
    "hdemo_sk": "hd_demo_sk",
    "income_band_sk": "ib_income_band_sk",
    "item_sk": "i_item_sk",
    "promo_sk": "p_promo_sk",
    "reason_sk": "r_reason_sk",
    "ship_mode_sk": "sm_ship_mode_sk",
    "store_sk": "s_store_sk",
    "time_sk": "t_time_sk",
    "warehouse_sk": "w_warehouse_sk",
    "web_page_sk": "wp_web_page_sk",
    "web_site_sk": "web_site_sk",
}
DS_RETURNS = [
    {"sr_item_sk+sr_ticket_number", "ss_item_sk+ss_ticket_number"},
    {"cr_item_sk+cr_order_number", "cs_item_sk+cs_order_number"},
    {"wr_item_sk+wr_order_number", "ws_item_sk+ws_order_number"},
]
# The queries name these without joining on them: two are aliases, one is selected and one is tested for null.
DS_NOT_JOINED = {"cs_customer_sk", "ws_customer_sk", "c_last_review_date_sk", "ws_ship_customer_sk"}


def fetched(name):
    python = ROOT / ".venvs/tpc/bin/python"
    assert python.exists(), "`python3 dev.py test` sets up the DuckDB that has the queries"
    return json.loads(subprocess.run([python, "-c", FETCH, name], capture_output=True, check=True).stdout)


def found_in(queries, folder):
    write(folder, {f"q{number}.sql": text for number, text in queries.items()})
    result = api.relationships(folder, queries=["."], dialect="duckdb")
    assert (result.coverage.statements, result.coverage.skipped) == (len(queries), ())
    return {
        f"{'+'.join(relationship.left.columns)} {'+'.join(relationship.right.columns)}"
        for relationship in result.relationships
    }


@pytest.mark.slow
def test_tpc_h_gives_every_foreign_key_and_nothing_else(tmp_path):
    assert found_in(fetched("tpch"), tmp_path) == TPC_H


@pytest.mark.slow
def test_tpc_ds_gives_every_foreign_key_and_seven_other_joins(tmp_path):
    queries = fetched("tpcds")
    found = found_in(queries, tmp_path)
    named = set(re.findall(r"\b(?:c|cr|cs|hd|inv|sr|ss|wr|ws)_\w+_sk\b", " ".join(queries.values()).lower()))
    columns = named - set(DS_KEYS.values()) - DS_NOT_JOINED
    keys = {f"{column} {key}" for column in columns for ending, key in DS_KEYS.items() if column.endswith(f"_{ending}")}
    returns = {pair for pair in found if set(pair.split()) in DS_RETURNS}
    assert (len(keys), keys - found, len(returns)) == (67, set(), 3)
    assert len(found - keys - returns) == 7
