"""What the commands that set a repository up print."""

from collections.abc import Iterator

from dbt_lineage_guard.features.check.findings_text import coverage_line, failure_lines
from dbt_lineage_guard.features.init.results import Advice, Diagnosis, Written
from dbt_lineage_guard.model.phrases import listed
from dbt_lineage_guard.system.terminal import counted, printable, wrapped
from dbt_lineage_guard.system.yaml_text import yaml_text

_LABEL_WIDTH = 12
_MOST_NAMED = 4
_LONGEST_REASON = 90
_KINDS_ASKED_FOR = {
    "variable": "Variables",
    "environment": "environment variables",
    "connection": "connections",
    "file": "files",
}


def written_text(written: Written, next_step: str) -> str:
    counts = f"{counted(written.dags, 'DAG')} loaded, {counted(len(written.failed_files), 'file')} failed"
    done = f"Wrote {printable(written.path)}: {counts}."
    return "\n".join([*failure_lines(written.failed_files), done, next_step])


def diagnosis_text(diagnosis: Diagnosis) -> str:
    """One screen: long lists are cut, and the JSON has them whole."""
    lines, last = [], None
    for label, text in _rows(diagnosis):
        first, *others = wrapped(text, " " * _LABEL_WIDTH)
        lines += [(label if label != last else "").ljust(_LABEL_WIDTH) + first[_LABEL_WIDTH:], *others]
        last = label
    if diagnosis.problems:
        verdict = "A check is incomplete until the problems above are mended."
    elif diagnosis.assumptions or diagnosis.stub_modules or diagnosis.assumed_connections:
        verdict = "Everything loads. A check is production's as far as the stand-ins above are right."
    else:
        verdict = "Everything loads, and nothing was stood in for."
    return "\n".join([*lines, "", *([coverage_line(diagnosis.coverage)] if diagnosis.coverage else []), verdict])


def _rows(diagnosis: Diagnosis) -> Iterator[tuple[str, str]]:
    yield "Settings", diagnosis.configuration or "none; the projects were discovered"
    yield "Airflow", f"{diagnosis.airflow_version or 'not started'}, from {diagnosis.dags_from or 'nowhere'}"
    for dbt in diagnosis.dbt:
        program = f", with {dbt.executable}" if dbt.executable else ", from a manifest"
        yield "dbt", f"{dbt.project}: target {dbt.target or 'unknown'}, dbt {dbt.version}{program}"
    stage = [f"{name}={value}" if value else f"{name} is not set" for name, value in diagnosis.stage.items()]
    yield "Stage", listed(stage, _MOST_NAMED) if stage else "the DAGs name none"
    yield from (("Stand-ins", text) for text in list(_stand_ins(diagnosis)) or ["none"])
    cache = diagnosis.cache
    working = f"works: {cache.megabytes:g} of {cache.limit_megabytes:g} MB in {cache.folder}"
    yield from (("Cache", text) for text in cache.obstacles or [working])
    yield from (("Problems", problem) for problem in diagnosis.problems[:_MOST_NAMED])
    if len(diagnosis.problems) > _MOST_NAMED:
        yield "Problems", f"and {len(diagnosis.problems) - _MOST_NAMED} more, which `check` lists"
    yield from (("Describe", _advice_line(advice)) for advice in diagnosis.advice)


def _stand_ins(diagnosis: Diagnosis) -> Iterator[str]:
    names = {
        "modules": diagnosis.stub_modules,
        **{
            label: tuple(dict.fromkeys(asked.name for asked in diagnosis.assumptions if asked.kind == kind))
            for kind, label in _KINDS_ASKED_FOR.items()
        },
        "the databases of": diagnosis.assumed_connections,
    }
    return (f"{label}: {listed(some, _MOST_NAMED)}" for label, some in names.items() if some)


def _advice_line(advice: Advice) -> str:
    reason = advice.reason if len(advice.reason) <= _LONGEST_REASON else f"{advice.reason[:_LONGEST_REASON]}..."
    detail = f" as {yaml_text(advice.entry)}" if advice.entry else f" ({reason})" if advice.section == "jobs" else ""
    return f"{counted(advice.jobs, 'job')}: {advice.key} under `{advice.section}`{detail}"
