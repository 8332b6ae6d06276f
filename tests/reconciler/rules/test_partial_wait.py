import pytest

from dbt_lineage_guard.model.access import Access
from dbt_lineage_guard.model.schedule import Dag
from tests.reconciler.writes import findings_in, found, rows, writer
from tests.support import DAY, HOUR, every, job, relation

READ = job("read", "web", "t")


@pytest.mark.parametrize("kind", ["append", "merge"])
def test_a_loader_beside_the_reader_is_named(kind):
    [finding] = findings_in(writer("web", kind), writer("store", kind), READ)
    assert (finding.rule, finding.severity, finding.unawaited) == ("partial-wait", "warning", ("d:store",))


def test_a_replacement_of_another_slice_adds_other_rows():
    loads = [writer(name, "replace", where=rows(channel=name)) for name in ("web", "store")]
    assert found(*loads, READ) == [("partial-wait", "d:read", "warning")]
    assert found(*loads, job("read", "web", accesses=[Access(relation("t"), slice=rows(channel="web"))])) == []


def test_other_writers_are_no_fault_unless_they_add_rows_meanwhile():
    web = writer("web", "append")
    assert found(web, writer("store", "unknown"), READ) == []
    assert found(web, writer("store", "append", "read"), READ) == []
    assert found(web, writer("store", "append"), job("read", "web store", "t")) == []
    assert found(web, writer("w:store", "append"), READ, dags=[Dag("w", clock=every(DAY, 9 * HOUR))]) == []
