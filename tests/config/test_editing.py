import pytest

from dbt_lineage_guard.config.editing import ConfigFile, record_external
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.settings import External
from dbt_lineage_guard.system.yaml_editing import Edit
from tests.support import write

CONFIG = "# ours\nexternal:\n    - {relation: old.t, static: true}  # why\n\n# the end\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_entry_is_one_line_and_every_other_byte_stays(tmp_path, encoding):
    def saved(text):
        return text.replace("\n", "\r\n").encode(encoding)

    (tmp_path / "lineage_guard.yml").write_bytes(saved(CONFIG))
    path = record_external(tmp_path, [External("crm.*", "sales", static=True)])
    added = '    - {relation: "crm.*", owner: sales, static: true}\n'
    assert path.read_bytes() == saved(CONFIG.replace("# why\n", f"# why\n{added}"))


def test_an_entry_that_is_there_is_changed(tmp_path):
    path = record_external(write(tmp_path, {"lineage_guard.yml": CONFIG}), [External("old.t", fresh_within="2d")])
    assert path.read_text() == CONFIG.replace("static: true", 'static: false, fresh_within: "2d"')


def test_a_change_that_someone_made_meanwhile_is_not_lost(tmp_path):
    config = ConfigFile(write(tmp_path, {"lineage_guard.yml": CONFIG}))
    config.change([Edit(("airflow", "timeout"), 60)])
    config.path.write_text("# theirs")
    with pytest.raises(InputError, match="changed after it was read"):
        config.save()
    assert config.path.read_text() == "# theirs"
