"""The SDK's own client starts the installed server, and uses every tool on the example."""

import asyncio
import os
import sys
from pathlib import Path

import pytest
from mcp import ClientSession, StdioServerParameters, stdio_client

from tests.support import ROOT, commit, copy_project, edit, write

SECRET = "hunter2-of-the-warehouse"


async def conversation(folder):
    program = str(Path(sys.executable).with_name("lineage-guard"))
    environment = {**os.environ, "WAREHOUSE_PASSWORD": SECRET}
    server = StdioServerParameters(command=program, args=["-C", str(folder), "mcp"], env=environment)
    async with stdio_client(server) as streams, ClientSession(*streams) as session:
        await session.initialize()

        async def ask(tool, **arguments):
            result = await session.call_tool(tool, arguments)
            return ("ERROR " if result.is_error else "") + result.content[0].text

        answers = {"tools": " ".join(sorted(tool.name for tool in (await session.list_tools()).tools))}
        answers["table"] = await ask("table", name="stg_orders")
        answers["model"] = await ask("table", name="report_daily")
        answers["typo"] = await ask("table", name="stg_ordres")
        answers["path"] = await ask("join_path", start="crm.customers", end="stg_orders")
        answers["impact"] = await ask("impact", target="stg_orders.customer_id")
        edit(folder / "dags/sql/load_orders.sql", "select *", "select 1 as added")
        write(folder, {"dags/broken.py": "# An Airflow DAG.\nimport os\nint(os.environ['WAREHOUSE_PASSWORD'])"})
        answers["edited"] = await ask("table", name="stg_orders")
        answers["check"] = await ask("check")
        return answers


@pytest.mark.slow
def test_every_tool_on_the_example(tmp_path):
    answers = asyncio.run(conversation(commit(copy_project(ROOT / "example_project", tmp_path / "example"))))
    assert answers["tools"] == "check impact join_path table"
    assert "stg_orders.customer_id = shop.crm.customers.id" in answers["table"]
    assert "columns:\n  ordered_on" in answers["model"]
    assert ("added" in answers["table"], "added" in answers["edited"]) == (False, True)
    assert answers["typo"].startswith("ERROR")
    assert "stg_orders" in answers["typo"]
    assert "fan" in answers["path"]
    assert "Would fail" in answers["impact"]
    assert answers["check"].startswith("INCOMPLETE")
    everything = " ".join(answers.values())
    assert not any(private in everything for private in (SECRET, str(tmp_path), sys.prefix))
