"""Every file that users write, as other editors and systems save it."""

import codecs
import json

import pytest

from dbt_lineage_guard import api
from tests.readers.dbt.manifests import manifest, model
from tests.support import with_compat, write, write_export

SPELLINGS = {
    "byte-order mark": lambda data: codecs.BOM_UTF8 + data,
    "CRLF": lambda data: data.replace(b"\n", b"\r\n"),
    "UTF-16": lambda data: data.decode().encode("utf-16"),
}


def respell(folder, *spellings):
    for path in filter(lambda path: path.is_file(), folder.rglob("*")):
        for spelling in spellings:
            path.write_bytes(SPELLINGS[spelling](path.read_bytes()))


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_settings_manifests_views_and_records(tmp_path, spelling):
    query = "from s.{{ var('table') }},\n  s.{{ target.name }}, s.v"
    files = {
        "Lineage_Guard.YAML": "dbt:\n  - project: é t\n    manifest: m.json\nairflow:\n  export: dags.json\nviews: v",
        "é t/dbt_project.yml": "name: p\nprofile: p\nvars:\n  table: café\n",
        "é t/profiles.yml": "p:\n  target: prod\n",
        "m.json": manifest(model("m", query)),
        "é t/models/m.sql": query,
        "v/Ma Vue.SQL": "-- a view\nCREATE VIEW S.V AS\nSELECT * FROM S.BEHIND;\n",
    }
    folder = write(tmp_path / "mon dépôt", files)
    write_export(folder, {"build": "dbt run", "read": "select * from s.m", "fill": "delete from s.behind"})
    everything = api.check(folder).findings
    assert {finding.relation for finding in everything} == {"db.s.m", "db.s.café", "db.s.prod", "db.s.behind"}
    api.reject([api.suggest(folder).suggestions[0].id], folder=folder, reason="voilà", by="me")
    decided = api.check(folder).findings
    assert len(decided) == len(everything) - 1

    respell(folder, spelling)
    assert api.check(folder, use_cache=False).findings == decided
    assert api.baseline(folder).coverage.not_production == ()
    [baseline] = folder.glob("*baseline*")
    baseline.write_bytes(SPELLINGS[spelling](baseline.read_bytes()))
    assert api.check(folder).findings == ()


@pytest.mark.slow
def test_dags_and_what_they_read(tmp_path, airflow2):
    dag = """
        import os
        from airflow.operators.python import PythonOperator
        from airflow_compat import BASE, DAG, BashOperator, Variable, sql
        from aide import work

        with DAG("d", schedule="0 2 * * *", **BASE):
            sql("a", f"delete from {os.environ['FIRST']}.{Variable.get('table')}")
            sql("b", "ma requête.sql")
            BashOperator(task_id="c", bash_command="bash 'dags/mon script.sh' ")
            PythonOperator(task_id="d", python_callable=work)
        """
    helper = """
        from airflow.providers.postgres.hooks.postgres import PostgresHook
        def work():
            password = "not-shown"
            PostgresHook("wh").run('''-- é
                DELETE FROM S.FROM_PYTHON''')
        """
    settings = {"python": airflow2, "env_files": "é.env", "variables": "é.json"}
    files = {
        "DAGs/mon dag é.py": dag.replace("dags/", "DAGs/"),
        "DAGs/aide.py": helper,
        "DAGs/ma requête.sql": "-- first\nDELETE FROM S.FROM_FILE;\n",
        "DAGs/mon script.sh": "#!/bin/sh\npsql \\\n  -c 'delete from s.from_shell'\n",
        "airflow.cfg": "[core]\ndefault_timezone = Europe/Paris\n",
        "é.env": "FIRST=s\nSECOND=x\n",
        "é.json": '{\n"table": "from_variable"\n}',
        "lineage_guard.yml": json.dumps({"airflow": settings}, indent=1),
    }
    folder = with_compat(tmp_path / "mon dépôt", {})
    (folder / "dags").rename(folder / "DAGs")
    respell(write(folder, files), "CRLF", "byte-order mark")
    writes = [name.lower() for job in api.jobs(folder).jobs for name in job.writes]
    assert writes == ["s.from_variable", "s.from_file", "s.from_shell", "s.from_python"]
