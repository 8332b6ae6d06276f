"""Past each limit that docs/limits.md states there is a clear refusal, and just inside it a result."""

import pytest

from dbt_lineage_guard.code.jinja import sandbox
from dbt_lineage_guard.code.sql.parsing import MAX_NESTING
from dbt_lineage_guard.code.sql.statements.scripts import MAX_SCRIPT_LENGTH, read_script
from dbt_lineage_guard.code.sql.statements.templates import read_template
from dbt_lineage_guard.config.loading import read_settings
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.unknowns import Unknown
from dbt_lineage_guard.system import files
from dbt_lineage_guard.system.yaml_files import MAX_YAML_BYTES, read_yaml
from tests.code.python import test_interpreter
from tests.code.shell.test_shell import clues, run
from tests.readers.dbt.manifests import model
from tests.readers.dbt.test_node_sql import project, read


@pytest.mark.parametrize(
    ("reader", "limit"),
    [
        (files.read_text, files.MAX_TEXT_BYTES),
        (files.read_json_bytes, files.MAX_FILE_BYTES),
        (read_yaml, MAX_YAML_BYTES),
    ],
)
def test_a_file_that_is_too_large_is_refused_unread(tmp_path, reader, limit):
    with (tmp_path / "big").open("wb") as file:
        file.truncate(limit + 1)
    with pytest.raises(InputError, match=f"big: is larger than the limit of {limit // 1_000_000:,} MB"):
        reader(tmp_path / "big")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[" * 150 + "]" * 150, "more than 100 levels"),
        ("a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)), "1,000,000 values"),
        ("a: &a [*a]", "refers to itself"),
    ],
    ids=["nesting", "aliases", "cycle"],
)
def test_yaml_that_would_never_end_is_refused(tmp_path, text, cause):
    (tmp_path / "a.yml").write_text(text)
    with pytest.raises(InputError, match=f"a.yml.*{cause}"):
        read_yaml(tmp_path / "a.yml", positions=True)


def test_sql_is_read_up_to_its_limits_and_the_statements_around_it_beyond():
    def nested(levels):
        return read_script("select * from (" * levels + "select * from s.a" + ") t" * levels + "; from s.b", "duckdb")

    assert (nested(MAX_NESTING).reads, nested(MAX_NESTING).unknown) == ((("s", "a"), ("s", "b")), ())
    assert nested(MAX_NESTING + 1).reads == (("s", "b"),)
    assert "the limit is 100 levels" in nested(MAX_NESTING + 1).unknown[0].reason
    assert "10,000,000 characters" in read_script("x" * (MAX_SCRIPT_LENGTH + 1), "duckdb").unknown[0].reason


def test_long_sql_does_not_overflow_the_stack():
    assert read_script("select " + "1 + " * 20_000 + "1 from s.a", "postgres").reads == (("s", "a"),)
    assert "nested too deeply" in read_script("select " + "not " * 50_000 + "1", "postgres").unknown[0].reason


@pytest.mark.parametrize(
    "script",
    [
        "for a in 1 2 3 4 5 6 7 8 9; do " * 12 + "true; " + "done; " * 12,
        "a=xx; " + "a=$a$a; " * 60,
        "a='" + 'eval "$a"; ' * 9 + '\'; eval "$a"',
        "echo " + "x" * 2_000_000,
    ],
    ids=["loops", "variables", "calls", "length"],
)
def test_a_shell_script_that_grows_without_end_is_partly_unknown(script):
    found = clues(f"eval 'dbt run -s a'; {script}")
    assert isinstance(found[-1], Unknown)
    assert "more than 2,000,000 characters" in found[-1].reason
    assert found[0] == run("a") or len(script) > 2_000_000


@pytest.mark.parametrize("doubling", ["a = [*a, *a]", "a.extend(a)", "a = a + a"])
def test_a_value_that_grows_without_end_in_python_is_unknown(doubling):
    source = "def work():\n    a = ['x']\n" + f"    {doubling}\n" * 60 + "    PostgresHook('wh').run('after')"
    assert "after" in test_interpreter.texts(test_interpreter.read(source))


HOSTILE = {
    "loops": ("{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}", "500,000 steps"),
    "repetition": ("{{ 'a' * 10**10 }}", "100,000,000 characters"),
    "power": ("{{ 9 ** (9 ** 9) }}", "too large"),
    "doubling": ("{% set a = 'x' * 10**7 %}" + "{% set a = a ~ a %}" * 60, "100,000,000 characters"),
    "padding": ("{{ 'a'.center(10**10) }}", "100,000,000 characters"),
    "format": ("{{ '%9999999999s' % 'a' }}", "100,000,000 characters"),
    "replace": ("{% set a = 'x' * 10**6 %}{{ a | replace('x', a) }}", "100,000,000 characters"),
    "shared lists": ("{% set a = [1] %}" + "{% set a = [a, a] %}" * 60 + "{{ a | tojson }}", "1,000,000 items"),
}


@pytest.mark.parametrize(("code", "cause"), HOSTILE.values(), ids=HOSTILE)
def test_a_template_that_would_never_end_is_stopped(code, cause):
    macros = {"bad": "{% macro bad() %}" + code + "{% endmacro %}"}
    sql = read(project(model("m", "from s.a {{ bad() }}"), model("n", "from {{ 's' ~ '.b' }}"), macros=macros))
    assert cause in sql["model.p.m"].body.unknown[0].reason
    assert sql["model.p.n"].body.reads == (("s", "b"),)
    assert cause in read_template(code, "duckdb").unknown[0].reason


def test_a_regular_expression_that_would_never_end_is_stopped(monkeypatch):
    monkeypatch.setattr(sandbox, "MAX_CPU_SECONDS", 0.1)
    sql = read(project(model("m", "{{ modules.re.match('(a+)+$', 'a' * 60 ~ 'b') }}")))
    assert "it computes for more than" in sql["model.p.m"].body.unknown[0].reason


@pytest.mark.parametrize(
    "way_to_open",
    [
        "ref.__func__.__globals__['__builtins__']['open']",
        "(ref | attr('__globals__'))['__builtins__']['open']",
        "cycler.__init__.__globals__.os.open",
        "modules.re.enum.sys.modules['io'].open",
        "modules.datetime.sys.modules['io'].open",
        "adapter.dispatch.__self__._sandbox.__class__.__init__.__globals__['__builtins__']['open']",
        "([1] | map('string')).gi_frame.f_builtins['open']",
    ],
)
def test_a_macro_cannot_reach_python(tmp_path, way_to_open):
    code = f"{{% macro bad() %}}{{{{ {way_to_open}({str(tmp_path / 'out')!r}, 'w') }}}}{{% endmacro %}}"
    assert read(project(model("m", "from {{ bad() }}"), macros={"bad": code}))["model.p.m"].body.unknown
    assert not (tmp_path / "out").exists()


def test_a_macro_cannot_read_a_file(tmp_path):
    (tmp_path / "private").write_text("from s.private")
    lineage = read_template(f"{{% include {str(tmp_path / 'private')!r} %}}", "duckdb")
    assert (lineage.reads, bool(lineage.unknown)) == ((), True)


@pytest.mark.parametrize("written", ["~no-such-user/dags", "x" * 5000], ids=["home", "length"])
def test_a_path_that_cannot_be_looked_up_is_refused(tmp_path, written):
    (tmp_path / "a.yml").write_text(f"airflow: {{dags: {written}}}")
    with pytest.raises(InputError, match=r"a\.yml.*(cannot be looked up|does not exist)"):
        read_settings(tmp_path / "a.yml")
