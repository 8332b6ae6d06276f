{% macro lineage_guard_text(result, with_info) %}
    {% set lines, counts = [], {'error': 0, 'warning': 0, 'info': 0} %}
    {% for finding in result.findings %}
        {% do counts.update({finding.severity: counts[finding.severity] + 1}) %}
        {% if finding.severity == 'error' or with_info or (finding.severity == 'warning' and counts.warning <= 10) %}
            {% do lines.append(finding.severity ~ '  ' ~ finding.rule ~ '  ' ~ finding.location.path ~ ':' ~ finding.location.line) %}
            {% do lines.append('  ' ~ finding.message) %}
            {% if finding.chain %}{% do lines.append('  ' ~ finding.chain | join(' <- ')) %}{% endif %}
        {% endif %}
    {% endfor %}
    {% if counts.warning > 10 and not with_info %}
        {% do lines.append('And ' ~ (counts.warning - 10) ~ ' more warnings; `format: json` has them all.') %}
    {% endif %}
    {% do lines.append('lineage-guard: errors ' ~ counts.error ~ ', warnings ' ~ counts.warning ~ ', info ' ~ counts.info ~ '.') %}
    {% if result.changed_nodes %}
        {% do lines.append('Changed since the export, so only their ref() and source() calls were judged: ' ~ result.changed_nodes | join(', ') ~ '.') %}
    {% endif %}
    {% for each in result.needs_export %}
        {% do lines.append('Needs `lineage-guard dbt export`: ' ~ each.node ~ ', since ' ~ each.why ~ '.') %}
    {% endfor %}
    {% if result.incomplete %}{% do lines.append('The export was incomplete: ' ~ result.incomplete) %}{% endif %}
    {% if not result.schedule_checked %}
        {% do lines.append('The schedule was NOT checked: there is no snapshot of it. Run `lineage-guard dbt export` where the DAGs are, and commit the macro that it writes.') %}
    {% endif %}
    {# Names cannot move the cursor or change colours. #}
    {{ return(modules.re.sub('[\\x00-\\x09\\x0b-\\x1f\\x7f-\\x9f]', '?', lines | join('\n'))) }}
{% endmacro %}
