{# What dbt alone can see. #}
{% macro lineage_guard_findings_without_a_schedule(nodes) %}
    {% set built, private, readers, findings = {}, [], {}, [] %}
    {% for key, node in nodes.items() %}
        {% if node.config.materialized != 'ephemeral' %}
            {% do built.update({lineage_guard.lineage_guard_relation(node) | lower: node}) %}
            {% if node.get('access') == 'private' %}{% do private.append(node) %}{% endif %}
        {% endif %}
        {% for parent in node.depends_on.get('nodes') or [] if parent.startswith('source.') %}
            {% do readers.setdefault(parent, []).append(key) %}
        {% endfor %}
    {% endfor %}

    {% for source in graph.sources.values() if source.unique_id in readers %}
        {% set relation = lineage_guard.lineage_guard_relation(source) %}
        {% set model, keys = built.get(relation | lower), readers[source.unique_id] %}
        {% set name = source.source_name ~ '.' ~ source.name %}
        {% if model and model.resource_type != 'seed' %}
            {% for key in keys if key != model.unique_id and model.unique_id not in lineage_guard.lineage_guard_ancestors(key, nodes) %}
                {% set severity = 'warning' if key in lineage_guard.lineage_guard_ancestors(model.unique_id, nodes) else 'error' %}
                {% set message = nodes[key].name ~ ' reads the dbt node ' ~ model.name ~ ' through source(), so dbt does not build that first' %}
                {% do findings.append(lineage_guard.lineage_guard_finding('hidden-ref', severity, relation, message, nodes[key], [key])) %}
            {% endfor %}
        {% elif not model and not lineage_guard.lineage_guard_is_accounted_for(source) %}
            {% set message = 'the source ' ~ name ~ ' has neither an owner nor a freshness rule' %}
            {% do findings.append(lineage_guard.lineage_guard_finding('unknown-producer', 'warning', relation, message, source, keys)) %}
        {% endif %}
    {% endfor %}

    {% for model in private %}
        {% set name = (model.alias or model.name) | lower %}
        {% set pattern = '\\b(from|join)\\s+([\\w"`-]+\\.)?["`]?' ~ modules.re.escape(model.schema | lower) ~ '["`]?\\.["`]?' ~ modules.re.escape(name) ~ '(?![\\w.])' %}
        {% for key, node in nodes.items() if node.config.get('group') != model.config.get('group') and name in node.raw_code.lower() %}
            {% if modules.re.search(pattern, modules.re.sub('(?s)--[^\\n]*|/\\*.*?\\*/|\\{#.*?#\\}', '', node.raw_code.lower())) %}
                {% set message = node.name ~ ' reads a private model of the dbt group ' ~ model.config.get('group') ~ ' by its name' %}
                {% set relation = lineage_guard.lineage_guard_relation(model) %}
                {% do findings.append(lineage_guard.lineage_guard_finding('undeclared-cross-team-read', 'error', relation, message, node, [key])) %}
            {% endif %}
        {% endfor %}
    {% endfor %}
    {{ return(findings) }}
{% endmacro %}


{% macro lineage_guard_relation(node) %}
    {{ return([node.get('database'), node.schema, node.get('identifier') or node.get('alias') or node.name] | select | join('.')) }}
{% endmacro %}


{# Where `meta` ends up depends on dbt's version and on where it was written. #}
{% macro lineage_guard_is_accounted_for(source) %}
    {% for meta in [source.get('meta'), source.get('source_meta'), source.config.get('meta')] if meta and meta.get('owner') %}
        {{ return(true) }}
    {% endfor %}
    {% for level in ['warn_after', 'error_after'] if ((source.get('freshness') or {}).get(level) or {}).get('count') is not none %}
        {{ return(true) }}
    {% endfor %}
    {{ return(false) }}
{% endmacro %}


{% macro lineage_guard_finding(rule, severity, relation, message, node, keys) %}
    {{ return({
        'id': local_md5([rule, '', relation] | join('\n'))[:12],
        'rule': rule,
        'severity': severity,
        'job': none,
        'relation': relation,
        'via': [],
        'writers': [],
        'timing': none,
        'message': message,
        'location': {'path': node.original_file_path, 'line': 1},
        'chain': [],
        'nodes': keys,
    }) }}
{% endmacro %}
