{# The project's own macro of this name, once exported, takes the place of this one. #}
{% macro default__lineage_guard_snapshot() %}{% endmacro %}


{% macro lineage_guard_read_snapshot() %}
    {% set text = adapter.dispatch('lineage_guard_snapshot', 'lineage_guard')() | trim %}
    {% if not text %}{{ return(none) }}{% endif %}
    {% set snapshot = fromjson(text, none) %}
    {% if snapshot is not mapping or snapshot.format_version is not number %}
        {% set problem = 'is damaged. Run `lineage-guard dbt export`.' %}
    {% elif snapshot.format_version > 1 %}
        {% set problem = 'has version ' ~ snapshot.format_version ~ ', which is newer than this package. Run `lineage-guard dbt install` and `dbt deps`.' %}
    {% elif snapshot.project != project_name %}
        {% set problem = 'is of the project ' ~ snapshot.project ~ ', not of ' ~ project_name ~ '. Run `lineage-guard dbt export`.' %}
    {% else %}
        {{ return(snapshot) }}
    {% endif %}
    {% do exceptions.raise_compiler_error('lineage-guard: lineage_guard_snapshot.sql ' ~ problem) %}
{% endmacro %}


{# What has changed since the export: edited nodes, added parents, and whatever only a new export can judge. #}
{% macro lineage_guard_drift(snapshot, nodes) %}
    {% set drift = {'changed': [], 'needs_export': [], 'added': {}} %}
    {% set known = snapshot['nodes'] %}
    {% for key, node in nodes.items() %}
        {% set then = known.get(key) %}
        {% set config = node['config'] %}
        {% set parents = node['depends_on'].get('nodes') or [] %}
        {% set shape = [config['materialized'], node['fqn'] | join('.'), node['tags'] | sort(case_sensitive=true) | join(','), config.get('group') or ''] %}
        {% if not then %}
            {% do drift.needs_export.append({'node': key, 'why': 'it is new'}) %}
        {% elif shape | join('|') != then['shape'] %}
            {% do drift.needs_export.append({'node': key, 'why': 'its tags, folder, group or materialization changed'}) %}
        {% elif parents | sort(case_sensitive=true) != then['parents'] %}
            {% do lineage_guard.lineage_guard_note_parents(drift, snapshot, key, parents) %}
        {% endif %}
        {% if then and local_md5(node['raw_code'].replace('\r\n', '\n').strip())[:10] != then['code'] %}
            {% do drift.changed.append(key) %}
        {% endif %}
    {% endfor %}
    {% for key in known if key not in nodes and 'code' in known[key] %}
        {% do drift.needs_export.append({'node': key, 'why': 'it is gone'}) %}
    {% endfor %}
    {{ return(drift) }}
{% endmacro %}


{% macro lineage_guard_note_parents(drift, snapshot, key, parents) %}
    {% set then = snapshot.nodes[key] %}
    {% set reasons = ['it no longer reads ' ~ then.parents | reject('in', parents) | first] if then.parents | reject('in', parents) | list else [] %}
    {% for parent in parents | unique(case_sensitive=true) if parent not in then.parents and not parent.startswith('function.') %}
        {% set other = snapshot.nodes.get(parent) %}
        {% if not other %}
            {% do reasons.append('it reads ' ~ parent ~ ', which is new') %}
        {% elif then.parents_decide or other.children_decide %}
            {% do reasons.append('its new parent ' ~ parent ~ " could change a job's selection") %}
        {% elif other.is_a_model %}
            {% do reasons.append('its new source ' ~ parent ~ ' is really a model') %}
        {% else %}
            {% do drift.added.setdefault(key, []).append(parent) %}
        {% endif %}
    {% endfor %}
    {% if reasons %}{% do drift.needs_export.append({'node': key, 'why': reasons[0]}) %}{% endif %}
{% endmacro %}
