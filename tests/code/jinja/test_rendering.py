import pytest

from dbt_lineage_guard.code.jinja.rendering import render, render_branches, render_tags
from dbt_lineage_guard.model.names import UNKNOWN


@pytest.mark.parametrize(
    ("template", "text"),
    [
        ("{{ schema | upper }}.orders", "RAW.orders"),
        ("{% for name in ['a', 'b'] %}{{ schema }}.{{ name }} {% endfor %}", "raw.a raw.b "),
        ("{{ macros.ds_add(ds, -1) }} {{ schema }}", f"{UNKNOWN} raw"),
        ("{{ prefix + '_orders' }}", f"{UNKNOWN}_orders"),
        ("{% if stage == 'prod' %}a{% else %}b{% endif %}", UNKNOWN),
        ("{{ 1 / 0 }} {{ schema }}", f"{UNKNOWN} raw"),
        ("{{ 'x' * 10 ** 9 }}", UNKNOWN),
    ],
)
def test_a_missing_value_spoils_only_what_depends_on_it(template: str, text: str) -> None:
    assert render(template, {"schema": "raw", "stage": UNKNOWN}) == text


def test_both_branches_of_a_condition_on_a_missing_value_are_given() -> None:
    template = "{% if full %}a{% else %}b{% endif %}"
    assert render_branches(template, {}) == ["b", "a"]
    assert render_branches(template, {"full": True}) == ["a"]


def test_tag_by_tag_every_line_stays_in_its_place() -> None:
    template = "{# one\n#}{% if x %}a{% else -%}\n{{ name\n}} b{% endif %}"
    assert render_tags(template, {"name": "t"}) == "\na\nt\n b"
