"""The data graph that a limited user is shown, and the scheduler's responses to delays in it."""

from collections.abc import Iterable

from dbt_lineage_guard.page.reading import Json, picked
from dbt_lineage_guard.page.visibility import HIDDEN_DAG, UserVisibility


def masked_flows(report: Json, visibility: UserVisibility, stand_ins: list[Json]) -> list[Json]:
    """Each is a part of a real flow, so whatever a table reaches here, it really does."""
    own, views = ({flow["id"] for flow in flows} for flows in (visibility.own_flows, visibility.others_views))
    view_reads = {flow["writes"][0]: flow["reads"] for flow in report["flows"] if not flow["stores"]}
    stand_in_of = {job["id"]: job for job in stand_ins}
    # By their positions in the report.
    shown: dict[int, Json] = {}
    for position, flow in enumerate(report["flows"]):
        if flow["id"] in own:
            jobs = [job for job in flow["jobs"] if job in visibility.jobs]
            shown[position] = picked(flow, "id kind reads writes stores is_partial") | {"jobs": jobs}
        elif flow["id"] in views:
            name = flow["writes"][0]
            shown[position] = picked(flow, "kind reads stores") | {"id": name, "writes": [name], "jobs": []}
        elif flow["stores"]:
            hidden = [stand_in_of[visibility.stand_ins[job]] for job in flow["jobs"] if job in visibility.stand_ins]
            if hidden and (part := _stand_ins_flow(flow, hidden, view_reads)):
                shown[position] = part | {"id": f"{HIDDEN_DAG} {len(shown)}"}
    positions = {old: new for new, old in enumerate(shown)}
    return [flow | {"refs": _shown_refs(report["flows"], old, positions)} for old, flow in shown.items()]


def _stand_ins_flow(flow: Json, stand_ins: list[Json], view_reads: dict[str, list[str]]) -> Json | None:
    """What the stand-ins are already shown to read and write, as far as this flow does it."""
    behind = _with_all_behind(flow["reads"], view_reads)
    reads = sorted({name for job in stand_ins for name in job["reads"] if name in behind})
    writes = [name for name in flow["writes"] if any(name in job["writes"] for job in stand_ins)]
    part = {"reads": reads, "writes": writes, "jobs": [job["id"] for job in stand_ins]}
    return part | {"kind": flow["kind"] if writes else "job", "stores": True} if reads or writes else None


def _with_all_behind(names: Iterable[str], view_reads: dict[str, list[str]]) -> set[str]:
    queue, seen = list(names), set[str]()
    for name in queue:
        if name not in seen:
            seen.add(name)
            queue += view_reads.get(name, ())
    return seen


def _shown_refs(flows: list[Json], position: int, positions: dict[int, int]) -> list[int]:
    """The nearest shown nodes that dbt builds before this one, through any hidden ones."""
    queue, seen = list(flows[position].get("refs", ())), set[int]()
    for parent in queue:
        if parent not in seen:
            seen.add(parent)
            queue += () if parent in positions else flows[parent]["refs"]
    return sorted(positions[parent] for parent in seen if parent in positions)


class MaskedDelays:
    """Renumbers the delays that are asked for. They keep only the jobs that are shown."""

    def __init__(self, report: Json, visibility: UserVisibility) -> None:
        self.shown: list[Json] = []
        self._delays = report.get("delays", ())
        self._positions: dict[int, int] = {}
        order = {key: position for position, key in enumerate([*visibility.jobs, *visibility.stand_ins])}
        self._jobs = {old: order[job["id"]] for old, job in enumerate(report["jobs"]) if job["id"] in order}

    def position_for(self, entry: Json) -> int | None:
        old = entry.get("delay")
        if old is not None and old not in self._positions:
            self._positions[old] = len(self.shown)
            self.shown.append({name: self._kept(self._delays[old][name]) for name in ("late", "held", "stopped")})
        return None if old is None else self._positions[old]

    def _kept(self, jobs: list[int]) -> list[int]:
        return sorted(self._jobs[job] for job in jobs if job in self._jobs)
