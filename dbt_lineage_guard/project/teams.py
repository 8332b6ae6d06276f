"""Who owns what, by the `teams` and `external` settings."""

import re
from collections.abc import Mapping
from fnmatch import fnmatchcase

from msgspec.structs import replace

from dbt_lineage_guard.model.evidence import Place
from dbt_lineage_guard.model.names import DATE, Relation
from dbt_lineage_guard.model.setting_values import as_tuple, seconds_in
from dbt_lineage_guard.model.settings import External, Settings, Team
from dbt_lineage_guard.model.storage import location_at
from dbt_lineage_guard.model.tables import Freshness, Table
from dbt_lineage_guard.project.namespaces import Namespaces


def team_listing_owner(owner: str | None, teams: Mapping[str, Team]) -> str | None:
    people = [person.strip().lower() for person in (owner or "").split(",")]
    patterns = ((name, pattern.lower()) for name, team in teams.items() for pattern in as_tuple(team.owners))
    return next(
        (name for name, pattern in patterns if any(fnmatchcase(person, pattern) for person in people if person)), None
    )


def assigned_team(dag: str, owner: str, teams: Mapping[str, Team]) -> str | None:
    by_dag = (name for name, team in teams.items() if any(fnmatchcase(dag, pattern) for pattern in as_tuple(team.dags)))
    return next(by_dag, None) or team_listing_owner(owner, teams)


def owner_as_team(owner: str) -> str | None:
    """`airflow` is the default owner, and so nobody."""
    return owner.strip() if owner.strip().lower() not in ("", "airflow") else None


def with_settings(relation: Relation, table: Table, settings: Settings, namespaces: Namespaces) -> Table:
    entries = [entry for entry in settings.external if relation.matches(entry.relation)]
    # An entry for one table outranks a pattern for its schema.
    entries.sort(key=lambda entry: "*" in entry.relation)
    owners = (entry.owner for entry in entries if entry.owner)
    listing = (name for name, team in settings.teams.items() if any(map(relation.matches, as_tuple(team.relations))))
    decisive = next(
        (entry for entry in entries if entry.static or entry.fresh_within or entry.loaded_at or entry.files), None
    )
    templates = (entry.files for entry in entries if entry.files and not relation.is_location)
    files = (location_at(re.sub(r"\{\{.*?\}\}", DATE, template)) for template in templates)
    return replace(
        table,
        locations=table.locations or tuple(filter(None, files))[:1],
        team=next(owners, None) or next(listing, None) or table.team,
        static=bool(decisive and decisive.static),
        expects_freshness=table.expects_freshness or bool(decisive and not decisive.static),
        freshness=_freshness(decisive, relation, namespaces) if decisive else None,
        fresh_seconds=seconds_in(decisive.fresh_within) if decisive and decisive.fresh_within else None,
    )


def _freshness(entry: External, relation: Relation, namespaces: Namespaces) -> Freshness | None:
    reaching = [
        name for name in namespaces.connection_ids() if namespaces.of(Place(name)).database == relation.database
    ]
    connection = entry.connection or (reaching[0] if len(reaching) == 1 else None)
    if not (connection and entry.loaded_at and entry.fresh_within):
        return None
    return Freshness(
        connection, namespaces.of(Place(connection)).dialect, entry.loaded_at, seconds_in(entry.fresh_within)
    )
