"""Reads a whole Python program of the repository, with its arguments and its environment."""

from dbt_lineage_guard.code.python.library_calls import Knowledge
from dbt_lineage_guard.code.python.modules import Modules
from dbt_lineage_guard.model.evidence import Clue, PythonCall
from dbt_lineage_guard.model.unknowns import Unknown


def read_program(call: PythonCall, modules: Modules, knowledge: Knowledge) -> list[Clue]:
    return [Unknown("not-followed", f"it runs {call.target}, whose tables cannot be seen")]
