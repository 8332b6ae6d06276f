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
    {% set exported_for = snapshot.get('target', {}) %}
    {% set is_same_target = exported_for.get('name') == target.name
        and (exported_for.get('database') or target.database) | lower == target.database | lower %}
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
            {% for name in lineage_guard.lineage_guard_literal_names(snapshot, node['raw_code']) | reject('in', then.get('names', [])) | unique %}
                {% do drift.needs_export.append({'node': key, 'why': 'it now names ' ~ name ~ ', which may be a table'}) %}
            {% endfor %}
        {% endif %}
        {% for part in ['database', 'schema', 'alias'] if then and is_same_target %}
            {% set has_changed = (config.get(part) or '') | lower != then.get('place', ['', '', ''])[loop.index0] %}
            {% if has_changed and '{' not in node.get('unrendered_config', {}).get(part) | string %}
                {% do drift.needs_export.append({'node': key, 'why': 'its ' ~ part ~ ' changed'}) %}
            {% endif %}
        {% endfor %}
    {% endfor %}
    {% for source in graph.sources.values() if lineage_guard.lineage_guard_has_moved(source, snapshot, is_same_target) %}
        {% for key, node in nodes.items() if source.unique_id in (node['depends_on'].get('nodes') or []) %}
            {% set why = 'its source ' ~ source.source_name ~ '.' ~ source.name ~ ' has moved' %}
            {% do drift.needs_export.append({'node': key, 'why': why}) %}
        {% endfor %}
    {% endfor %}
    {% for key in known if key not in nodes and 'code' in known[key] %}
        {% do drift.needs_export.append({'node': key, 'why': 'it is gone'}) %}
    {% endfor %}
    {{ return(drift) }}
{% endmacro %}


{# What may be a table's name, by the patterns that the export used. #}
{% macro lineage_guard_literal_names(snapshot, code) %}
    {% if 'name_patterns' not in snapshot %}{{ return([]) }}{% endif %}
    {% set patterns, texts = snapshot.name_patterns, [code.lower()] %}
    {% for pattern, replacement in patterns.rewrites %}{% do texts.append(modules.re.sub(pattern, replacement, texts[-1])) %}{% endfor %}
    {% set common_tables = modules.re.findall(patterns.common_table, texts[-1]) %}
    {{ return(modules.re.findall(patterns.table, texts[-1]) | reject('in', common_tables) | list) }}
{% endmacro %}


{# Compares the parts of a source's name that the target and the environment cannot have changed by themselves. #}
{% macro lineage_guard_has_moved(source, snapshot, is_same_target) %}
    {% set then = snapshot.nodes.get(source.unique_id, {}).get('place') %}
    {% if not then %}{{ return(false) }}{% endif %}
    {% for part in ['database', 'schema'] %}
        {% set written = source.get('unrendered_' ~ part) %}
        {% set is_comparable = '{' not in written if written else is_same_target %}
        {% if is_comparable and then[loop.index0] and (source[part] or '') | lower | trim('"`') != then[loop.index0] %}{{ return(true) }}{% endif %}
    {% endfor %}
    {% set is_comparable = is_same_target or then[2] == source.name | lower %}
    {{ return(is_comparable and source.identifier | lower | trim('"`') != then[2]) }}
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
