"""Each parser of ours, with valid inputs to start from and the words that mean something to it."""

import ast
import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from dbt_lineage_guard.code.sql.statements.scripts import read_script
from dbt_lineage_guard.code.sql.statements.templates import read_template
from dbt_lineage_guard.config.loading import read_settings
from dbt_lineage_guard.config.secrets import Secrets
from dbt_lineage_guard.model.dbt import DbtCommand
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.names import DIALECTS
from dbt_lineage_guard.model.unknowns import Unknown
from dbt_lineage_guard.readers.dbt.manifest import read_manifest
from dbt_lineage_guard.readers.dbt.project_files import ProjectFiles
from dbt_lineage_guard.readers.dbt.selection import Selector
from dbt_lineage_guard.readers.dbt.selector_syntax import SelectionError
from dbt_lineage_guard.system.yaml_files import parse_yaml, read_yaml
from tests.code.python import test_interpreter
from tests.code.shell.test_shell import DBT_CALLS, clues
from tests.readers.dbt import test_node_sql
from tests.readers.dbt.manifests import manifest, model, source
from tests.support import ROOT


class Target(NamedTuple):
    # Takes the text and a scratch folder, and says whether the text was understood.
    read: Callable[[str, Path], bool]
    samples: Sequence[str]
    words: str


def _cases_of(test):
    return [case[0] for case in test.pytestmark[0].args[1]]


def _script(text, _folder):
    dialect, _, script = text.partition("\n")
    return not read_script(script, dialect if dialect in DIALECTS else "generic").unknown


def _shell(text, _folder):
    return not any(isinstance(clue, Unknown) for clue in clues(text, image=None if len(text) % 5 else "dbt"))


_MANIFEST = manifest(
    source("r"),
    model("a", "from {{ source('raw', 'r') }}", ["source.p.raw.r"], tags=["daily"]),
    model("b", "from {{ ref('a') }}", ["a"], meta={"owner": "x"}),
)


def _select(command, selectors):
    document = json.dumps(json.loads(_MANIFEST) | {"selectors": selectors}, default=str, skipkeys=True)
    with suppress(InputError, SelectionError):
        return bool(Selector(read_manifest(document.encode(), "manifest.json", ProjectFiles())).select(command).run)
    return False


def _selection(text, _folder):
    select, _, exclude = text.partition("\n")
    return _select(DbtCommand("build", tuple(select.split()), tuple(exclude.split())), {})


def _named_selector(text, _folder):
    try:
        selectors = {"s": {"definition": parse_yaml(text, "selectors.yml")}, "other": {"definition": "a"}}
    except InputError:
        return False
    return _select(DbtCommand("build", selector="s"), selectors)


def _model(text, _folder):
    try:
        project = test_node_sql.project(model("m", text, ["a"], materialized="incremental"), model("a", "select 1"))
    except InputError:
        return False
    return not test_node_sql.read(project, {"S": "e"})["model.p.m"].body.unknown


def _configuration(text, folder):
    (folder / "lineage_guard.yml").write_bytes(text.encode(errors="surrogateescape"))
    with suppress(InputError):
        return bool(read_settings(folder / "lineage_guard.yml", check_paths=bool(len(text) % 2)))
    return False


def _callable(text, _folder):
    source = "def work(unknown, **context):\n    run = PostgresHook('wh').run\n    " + text.replace("\n", "\n    ")
    try:
        ast.parse(source)
    except (MemoryError, RecursionError, SyntaxError, ValueError):  # Airflow would not have loaded it.
        return False
    masked = Secrets({"API_TOKEN": "hunter2-x"}).masked_python(source)
    assert len(ast.parse(masked).body[0].body) == len(ast.parse(source).body[0].body)
    return not any(isinstance(clue, Unknown) for clue in test_interpreter.read(masked))


_JINJA_WORDS = (
    "{{ }} {% %} {# #} {%- -%} if else endif for in endfor set macro endmacro call endcall do raw endraw filter "
    "include import ref( source( var( env_var( config( return( range( this adapter. | join map replace ~ * ** [ ] : "
    "__class__ caller() loop recursive is_incremental() run_query( statement( 99999"
)
_MODELS = [
    *(code for code in _cases_of(test_node_sql.test_a_model_is_rendered_without_a_warehouse) if "99999" not in code),
    *(path.read_text() for path in sorted(ROOT.glob("example_project/warehouse/models/**/*.sql"))),
    "{% set names = ['a', 'b'] %}{% for n in names %}from s.{{ n | upper }}{{ ';' if not loop.last }}{% endfor %}",
    "{% call statement('x', fetch_result=True) %}from {{ ref('a') }}{% endcall %}from {{ params.t ~ '_%s' % ds }}",
]
_CONFIGURATIONS = [
    block.partition("```")[0] for block in (ROOT / "docs/configuration.md").read_text().split("```yaml\n")[1:]
]

TARGETS = {
    "scripts": Target(
        _script,
        [
            f"{name}\n{case[0]}"
            for name, cases in read_yaml(ROOT / "tests/code/sql/statements/cases.yml").items()
            for case in cases
            if name in DIALECTS
        ],
        "; ' \" ` $$ $a$ -- /* */ ( ) [ ] . , begin end if then else case loop for declare execute immediate go as "
        "select from join into create or replace temp table drop alter rename to insert merge using copy call",
    ),
    "shell": Target(
        _shell,
        [
            *(case[0] for case in DBT_CALLS),
            "psql -d wh -v a=1 -c 'select * from a' -f q.sql; bq query --destination_table d.t 'select 1'",
            "for a in 1 2; do cat q.sql | snowsql -q \"from $a\"; done; bash -c './run.sh run'",
            "ogr2ogr -f PostgreSQL PG:dbname=wh in.shp -nln s.t -lco SCHEMA=s; curl -X POST x",
        ],
        "' \" ` $( ) ${ } :- \\ ; && | < > << <<< # for in do done eval sh -c env uv run dbt cd $@ --select --vars =",
    ),
    "selections": Target(
        _selection,
        ["a+ tag:daily,b\nb", "1+b @a", "path:models/*.sql source:raw.r+2", "config.meta.owner:x p.* state:modified"],
        "+ @ , : . * ** / [ ] ! ? 9 fqn: path: file: selector: config. test_type: version: exposure: source:",
    ),
    "selectors": Target(
        _named_selector,
        [
            "{union: [a, {method: tag, value: daily, children: true, children_depth: 1}, {exclude: [b]}]}",
            "{intersection: [{method: selector, value: other}, {fqn: '*'}], exclude: [{method: path, value: x}]}",
            "{method: config, method_args: [materialized], value: table, indirect_selection: cautious}",
        ],
        "{ } [ ] , : union intersection exclude method value selector s parents parents_depth null 1 true",
    ),
    "models": Target(_model, _MODELS, _JINJA_WORDS),
    "templates": Target(lambda text, _: not read_template(text, "duckdb").unknown, _MODELS, _JINJA_WORDS),
    "configuration": Target(
        _configuration,
        [*_CONFIGURATIONS, (ROOT / "example_project/lineage_guard.yml").read_text()],
        "{ } [ ] , : - ? | > &a *a <<: !!binary !!set !x --- ~ ~x/ null .inf .nan 1e999 2025-13-01 0x 1 true \\0 ' \"",
    ),
    "callables": Target(
        _callable,
        [
            *_cases_of(test_interpreter.test_python_is_followed),
            "password = 'x' 'y'; run(f'copy a from \"pg://u:{password}@h\" hunter2-x', token='''a\nb''') # secret=1",
        ],
        "( ) [ ] , . * ** + % [0] [::0] () None 99999 '' unknown run not lambda: .format() .split() range(9) *unknown",
    ),
}
