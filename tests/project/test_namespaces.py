from dbt_lineage_guard.model.evidence import Place
from dbt_lineage_guard.model.names import Namespace
from dbt_lineage_guard.project.namespaces import Namespaces


def test_a_connections_database_is_spelled_as_dbt_spells_it():
    namespaces = Namespaces({}, [Namespace("postgres", "Shop", "public")], [], {})
    assert [namespaces.of(Place(database=name)).database for name in ("Shop", None, "Other")] == [
        "Shop",
        "Shop",
        "other",
    ]
