"""A job depends on another team's table in a way that the team cannot see."""

from collections.abc import Iterator

from dbt_lineage_guard.graphs.data import StoredRead
from dbt_lineage_guard.model.findings import Finding
from dbt_lineage_guard.reconciler.blames import blame_no_wait, blame_no_writer
from dbt_lineage_guard.reconciler.findings import finding, need_finding, no_wait_finding, read_details
from dbt_lineage_guard.reconciler.needs import Graphs, Need
from dbt_lineage_guard.reconciler.ownership import are_different_teams, foreign_read, owner_of
from dbt_lineage_guard.reconciler.rule import Blame, Rule


def check_need(need: Need, graphs: Graphs) -> Finding | None:
    owner = owner_of(need, graphs)
    way = foreign_read(need, owner)
    if way is None or need.is_of_a_test:
        return None
    message = f"{need.job.id} ({need.job.team_for(way.read)}) reads a table of team {owner}, and nothing waits for it"
    if need.writers:
        return no_wait_finding(RULE, need, graphs, message)
    return need_finding(RULE, "error", need, graphs, message)


def check(graphs: Graphs) -> Iterator[Finding]:
    """Finds the reads of another group's private model by its name, which dbt itself cannot refuse."""
    pipeline = graphs.pipeline
    for job in pipeline.jobs.values():
        for read in (*job.reads, *job.view_reads):
            table = pipeline.tables.get(read.relation)
            if table is None or not table.private_to or not read.by_name:
                continue
            team = job.team_for(read)
            # `teams` may have given the group another name.
            if are_different_teams(team, table.private_to) and are_different_teams(team, table.team):
                yield finding(
                    RULE,
                    "error",
                    job,
                    read.relation,
                    f"{job.id} ({team}) reads a private model of the dbt group {table.private_to} by its name",
                    writers=graphs.data.writers(read.relation),
                    relation_team=table.private_to,
                    **read_details(job, StoredRead(read.relation, (), read), pipeline),
                )


def blame(found: Finding, graphs: Graphs) -> Blame:
    if found.timing:
        return blame_no_wait(found, graphs)
    if not graphs.pipeline.tables[graphs.relation_named(found.relation)].private_to:
        return blame_no_writer(found, graphs)
    summary = f"other teams read {found.relation}, a private model of {found.relation_team}"
    return Blame(("private", found.relation or ""), summary, f"Ask {found.relation_team} for a public model.")


RULE = Rule(
    name="undeclared-cross-team-read",
    severity="by timing; error with no writer",
    meaning=(
        "A job reads another team's table and nothing waits for it, so that team cannot see that the job depends on "
        "them. It is also reported when a job reads another dbt group's private model by name."
    ),
    fix=(
        "Wait for the writer as for missing-dependency, or for the table with a SQL sensor. For a private model, "
        "ask its group for a public one."
    ),
    remedies=("wait", "external-entry", "advice"),
    check=check,
    check_need=check_need,
    blame=blame,
)
