import json

from dbt_lineage_guard import api
from tests.readers.dbt.manifests import manifest, model
from tests.support import guard, guard_json, write, write_export


def project(folder, **more):
    write_export(folder, {"build": "dbt run", "read": "select * from s.m"})
    export = json.loads((folder / "dags.json").read_text())
    place = {"path": "dags/d.py", "line": 1}
    export["dags"][0]["tasks"] += [
        {"id": f"{kind}{number}", "classes": [f"house.{kind}"], "location": place, "instances": [{"dest_table": "t"}]}
        for kind, count in (("Rare", 1), ("Common", 3))
        for number in range(count)
    ]
    files = {
        "dags.json": json.dumps(export | {"airflow_version": "3.1.0", **more}),
        "m.json": manifest(model("m", "select 1")),
        "lineage_guard.yml": "dbt: [{manifest: m.json}]\nairflow: {export: dags.json, stub_modules: vault}",
    }
    return write(folder, files)


def test_it_shows_what_is_in_use_on_one_screen_and_its_advice_works(tmp_path):
    asked = {"kind": "environment", "name": "STAGE", "default": "dev", "location": {"path": "dags/d.py"}}
    done = guard(project(tmp_path, stage={"STAGE": "dev"}, assumptions=[asked]), "doctor")
    assert (done.returncode, len(done.stdout.splitlines()) <= 24) == (0, True)
    for text in ("3.1.0, from dags.json", "STAGE=dev", "modules: vault", "environment variables: STAGE", "works"):
        assert text in done.stdout

    before = guard_json(tmp_path, "doctor")
    advice = before["advice"][0]
    assert (advice["key"], advice["settles"], advice["entry"]) == ("house.Common", 3, {"writes": "{dest_table}"})
    with (tmp_path / "lineage_guard.yml").open("a") as config:
        config.write(f"\n{advice['section']}: {json.dumps({advice['key']: advice['entry']})}")
    assert api.doctor(tmp_path).coverage.jobs_understood == before["coverage"]["jobs_understood"] + 3


def test_what_keeps_a_check_from_being_complete_or_cached_is_named(tmp_path, monkeypatch):
    project(tmp_path, failures=[{"location": {"path": "dags/x.py"}, "cause": "it timed out"}])
    monkeypatch.setenv("LINEAGE_GUARD_CACHE_DIR", str(tmp_path / "m.json/cache"))
    done = guard(tmp_path, "doctor")
    assert (done.returncode, "dags/x.py failed to load" in done.stdout, "It is not used" in done.stdout) == (3, 1, 1)
    (tmp_path / "dags.json").unlink()
    assert "dags.json: does not exist" in api.doctor(tmp_path).problems[0]
