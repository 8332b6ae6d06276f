"""Jinja itself says what each template must give."""

import random

import pytest
from jinja2 import Environment

from dbt_lineage_guard.readers.dbt.plain_templates import plain_template

PLAIN = [
    *("select 1 ", "\n", "'{'", "} ", "%} ", "{{ this }}", "{{this}}", "{{ ref('a') }}", '{{ ref("p", "a b",) }}'),
    *(
        "{{ ref('a', v='2') }}",
        "{{ ref() }}",
        "{% if is_incremental() %} where {{ this }} > {{ ref('b') }} {% endif %}",
    ),
]
OTHER = [
    *("{", "{# ", " #}", "{% raw %}", "{% endraw %}", "{% if is_incremental() %}", "{% else %}", "{% endif %}"),
    *("{%- if is_incremental() %} a {% endif -%}", "{% if not is_incremental() %} a {% endif %}", "{{- this }}"),
    *("{{ this.name }}", "{{ ref('a') | upper }}", "{{ missing('a') }}", "{% set this = 'other' %}", "{{ this() }}"),
]


def names(is_incremental):
    return {"this": "s.own", "is_incremental": lambda: is_incremental, "ref": lambda *a, **k: f"<{a} {k}>"}


@pytest.mark.parametrize("is_incremental", [True, False])
def test_it_gives_what_jinja_gives_or_declines(is_incremental):
    chance, known, rendered = random.Random(1), names(is_incremental), 0
    for _ in range(2000):
        code = "".join(chance.choice(OTHER if chance.random() < 0.2 else PLAIN) for _ in range(chance.randint(1, 6)))
        if render := plain_template(code, known.get):
            assert render() == Environment(keep_trailing_newline=True).from_string(code).render(known), code
            rendered += 1
    assert 800 < rendered < 1600


def test_the_usual_incremental_model_needs_no_jinja():
    assert plain_template("".join(PLAIN), names(True).get)
