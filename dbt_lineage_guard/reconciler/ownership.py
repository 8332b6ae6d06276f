"""Whose a table is, and whether a read of it crosses teams."""

from functools import lru_cache

from dbt_lineage_guard.graphs.data import StoredRead
from dbt_lineage_guard.reconciler.needs import Graphs, Need, awaitable_writers, scheduled_if_any


def owner_of(need: Need, graphs: Graphs) -> str | None:
    """The table's team on record, or else the one that its writers share."""
    if need.table.team:
        return need.table.team
    teams = {writer.team_for(None) for writer in scheduled_if_any(awaitable_writers(need, graphs), graphs)}
    return teams.pop() if len(teams) == 1 else None


def foreign_read(need: Need, owner: str | None) -> StoredRead | None:
    """The first of the job's reads that is made for another team than `owner`."""
    return next((way for way in need.reads if are_different_teams(need.job.team_for(way.read), owner)), None)


@lru_cache(maxsize=4096)
def are_different_teams(first: str | None, second: str | None) -> bool:
    """True if both are known and share no member. An Airflow owner may be a list of people."""
    members = [{name.strip().lower() for name in (team or "").split(",")} for team in (first, second)]
    return bool(first and second) and not members[0] & members[1]
