"""The tools, served over standard input and output. None of them writes to the project."""

import os
from collections.abc import Callable
from threading import Lock
from typing import Literal

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from dbt_lineage_guard.agent import answers
from dbt_lineage_guard.agent.project import WatchedProject
from dbt_lineage_guard.config.secrets import Secrets
from dbt_lineage_guard.features.report.redaction import Redactor
from dbt_lineage_guard.model.errors import InputError


def serve(project: WatchedProject) -> None:
    server, lock = MCPServer("lineage-guard"), Lock()
    tool = server.tool(annotations=ToolAnnotations(read_only_hint=True), structured_output=False)

    def answered(answer: Callable[[], str]) -> str:
        with lock:
            redactor = Redactor(str(project.folder.resolve()), Secrets(os.environ))
            try:
                redactor = project.current().redactor
                return redactor.text(answer())
            except InputError as error:
                raise ToolError(redactor.text(str(error))) from None

    @tool
    def table(name: str) -> str:
        """A table's columns, types, descriptions, unique keys, writers and known joins. The end of its name will do."""
        return answered(lambda: answers.table_answer(name, project.current()))

    @tool
    def join_path(start: str, end: str) -> str:
        """The SQL that joins one table to another, with a warning for each join that repeats rows."""
        return answered(lambda: answers.join_path_answer(start, end, project.current()))

    @tool
    def impact(
        target: str, event: Literal["changed", "late", "failed", "skipped", "rerun", "upstream"] = "changed"
    ) -> str:
        """What a change to a table, table.column or dag:task reaches and breaks, or with `upstream` its sources."""
        return answered(
            lambda: answers.impact_answer(target, None if event == "upstream" else event, project.current())
        )

    @tool
    def check(base: str | None = "HEAD") -> str:
        """Check the edits since a git revision for reads that nothing waits for. With no base, check everything."""
        return answered(lambda: answers.check_answer(base, project))

    server.run("stdio")
