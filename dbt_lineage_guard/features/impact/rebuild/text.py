"""`rebuild`, for people. Everything but the commands is a comment, so that any part can be pasted."""

from collections.abc import Iterator
from itertools import groupby

from click import style, unstyle

from dbt_lineage_guard.features.check.cautions import closing_lines
from dbt_lineage_guard.features.impact.rebuild.results import RebuildResult, Step
from dbt_lineage_guard.model.phrases import listed
from dbt_lineage_guard.system.terminal import counted, printable, wrapped


def rebuild_text(result: RebuildResult) -> str:
    levels = [list(steps) for _, steps in groupby(result.steps, lambda step: step.level)]
    dates = f" from {result.start} to {result.end}" if result.start else ""
    size = f"{counted(len(result.steps), 'step')} in {counted(len(levels), 'level')}"
    lines = wrapped(f"To rebuild {result.target}{dates}: {size if levels else 'no known job has to run'}.", "# ")
    if len(levels) > 1:
        lines.append(
            "# Let each level finish before the next. A cleared task is run by the scheduler, later."
            if dates
            else "# Let each level finish before the next."
        )
    for steps in levels:
        lines += ["", style(f"# Level {steps[0].level}", bold=True), *(line for step in steps for line in _step(step))]
    cycles = [
        f"These are built from each other, so one more round may be needed: {', '.join(cycle)}."
        for cycle in result.cycles
    ]
    closing = closing_lines([*cycles, *result.cautions], result.coverage)
    return "\n".join([*lines, "", *(f"# {part}" for line in closing for part in unstyle(line).splitlines())])


def _step(step: Step) -> Iterator[str]:
    builds = f" {'build' if len(step.jobs) > 1 else 'builds'} {listed(step.relations, 3)}" if step.relations else ""
    yield from wrapped(f"{listed(step.jobs) if step.jobs else 'No job'}{builds}", "# ")
    for warning in step.warnings:
        yield from (style(line, fg="yellow") for line in wrapped(f"{warning.kind}: {warning.message}", "#   "))
    yield printable(step.command)
