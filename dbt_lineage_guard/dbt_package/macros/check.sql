{# Judges dbt's live graph against the snapshot of the schedule that `lineage-guard dbt export` wrote. #}
{% macro lineage_guard_check(fail_on='error', models=none, format='text') %}
    {% if not execute %}{{ return('') }}{% endif %}
    {% set levels = ['error', 'warning', 'info'] %}
    {% if fail_on not in levels + ['never'] or format not in ['text', 'json'] %}
        {% do exceptions.raise_compiler_error('lineage-guard: fail_on is error, warning, info or never, and format is text or json.') %}
    {% endif %}

    {# One pass: from dbt 1.12 each lookup in the graph copies the node. #}
    {% set nodes = {} %}
    {% for node in graph.nodes.values() if node.resource_type in ['model', 'seed', 'snapshot'] and node.original_file_path %}
        {% do nodes.update({node.unique_id: node}) %}
    {% endfor %}
    {% set wanted = lineage_guard.lineage_guard_named_nodes(models, nodes) %}

    {% set snapshot = lineage_guard.lineage_guard_read_snapshot() %}
    {% set has_schedule = snapshot is not none and snapshot.get('has_schedule', true) %}
    {% if snapshot %}
        {% set drift = lineage_guard.lineage_guard_drift(snapshot, nodes) %}
        {% set findings = lineage_guard.lineage_guard_findings(snapshot, nodes, drift.added) %}
        {% if not has_schedule %}
            {# The export has found the hidden refs already, and those by a literal name too. #}
            {% do findings.extend(lineage_guard.lineage_guard_findings_without_a_schedule(nodes) | rejectattr('rule', 'eq', 'hidden-ref')) %}
        {% endif %}
    {% else %}
        {% set drift = {'changed': [], 'needs_export': []} %}
        {% set findings = lineage_guard.lineage_guard_findings_without_a_schedule(nodes) %}
    {% endif %}

    {% set shown = [] %}
    {% for level in levels %}
        {% for finding in findings if finding.severity == level %}
            {% if wanted is none or finding.nodes | select('in', wanted) | list %}{% do shown.append(finding) %}{% endif %}
        {% endfor %}
    {% endfor %}
    {% set result = {
        'schema_version': 1,
        'schedule_checked': has_schedule,
        'findings': shown,
        'causes': lineage_guard.lineage_guard_causes(shown, snapshot.get('causes', []) if snapshot else []),
        'changed_nodes': drift.changed,
        'needs_export': drift.needs_export,
        'incomplete': snapshot.incomplete if snapshot else none,
    } %}
    {% do print(tojson(result) if format == 'json' else lineage_guard.lineage_guard_text(result, fail_on == 'info')) %}

    {% if fail_on != 'never' %}
        {% set failing = shown | selectattr('severity', 'in', levels[:levels.index(fail_on) + 1]) | list %}
        {% set blocking = drift.needs_export if wanted is none else drift.needs_export | selectattr('node', 'in', wanted) | list %}
        {% if failing %}
            {% do exceptions.raise_compiler_error('lineage-guard: ' ~ failing | length ~ ' at or above ' ~ fail_on ~ '.') %}
        {% elif blocking %}
            {% do exceptions.raise_compiler_error('lineage-guard: the snapshot is out of date. Run `lineage-guard dbt export`.') %}
        {% endif %}
    {% endif %}
    {{ return('') }}
{% endmacro %}


{# For on-run-start. `dbt compile` evaluates hooks too, and must not be stopped. #}
{% macro lineage_guard_hook(fail_on='error') %}
    {% if execute and flags.WHICH in ['run', 'build', 'snapshot'] %}
        {% set selected = [] %}
        {% for key in selected_resources if key.split('.')[0] in ['model', 'snapshot'] %}{% do selected.append(key) %}{% endfor %}
        {% if selected %}{% do lineage_guard.lineage_guard_check(fail_on, selected) %}{% endif %}
    {% endif %}
    {{ return('') }}
{% endmacro %}


{# The ids of the nodes that `models` names, or none for all. A mistyped name must not give a green result. #}
{% macro lineage_guard_named_nodes(models, nodes) %}
    {% if not models %}{{ return(none) }}{% endif %}
    {% set by_name = {} %}
    {% for key, node in nodes.items() %}
        {% do by_name.setdefault(node.name, []).append(key) %}
        {% do by_name.update({key: [key]}) %}
    {% endfor %}
    {% set wanted = {} %}
    {% for name in (models.replace(',', ' ').split() if models is string else models) %}
        {% if name not in by_name %}{% do exceptions.raise_compiler_error('lineage-guard: there is no model ' ~ name ~ '.') %}{% endif %}
        {% for key in by_name[name] %}{% do wanted.update({key: true}) %}{% endfor %}
    {% endfor %}
    {{ return(wanted) }}
{% endmacro %}
