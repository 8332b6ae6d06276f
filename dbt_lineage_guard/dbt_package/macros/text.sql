{% macro lineage_guard_text(result, with_info) %}
    {% set lines, counts = [], {'error': 0, 'warning': 0, 'info': 0} %}
    {% set by_id = {} %}
    {% for finding in result.findings %}
        {% do counts.update({finding.severity: counts[finding.severity] + 1}) %}
        {% do by_id.setdefault(finding.id, []).append(finding) %}
    {% endfor %}
    {% set causes = result.causes if with_info else result.causes | rejectattr('severity', 'eq', 'info') | list %}
    {% set most_causes, most_findings = 12, (3 if causes | length <= 5 else 1) %}
    {% for cause in causes[:most_causes] %}
        {% set findings = [] %}
        {% for id in cause.findings | unique %}{% do findings.extend(by_id[id]) %}{% endfor %}
        {% if cause.edit %}{% do lines.append(cause.summary) %}{% endif %}
        {% for finding in findings[:most_findings] %}
            {% do lines.append(finding.severity ~ '  ' ~ finding.rule ~ '  ' ~ finding.location.path ~ ':' ~ finding.location.line) %}
            {% do lines.append('  ' ~ finding.message) %}
            {% if finding.chain %}{% do lines.append('  ' ~ finding.chain | join(' <- ')) %}{% endif %}
        {% endfor %}
        {% if findings | length > most_findings %}{% do lines.append('  and ' ~ (findings | length - most_findings) ~ ' more') %}{% endif %}
    {% endfor %}
    {% if causes | length > most_causes %}
        {% do lines.append('And ' ~ (causes | length - most_causes) ~ ' more causes; `format: json` has them all.') %}
    {% endif %}
    {% do lines.append('lineage-guard: errors ' ~ counts.error ~ ', warnings ' ~ counts.warning ~ ', info ' ~ counts.info ~ '.') %}
    {% if result.changed_nodes %}
        {% do lines.append('Changed since the export, so only their ref() and source() calls were judged: ' ~ result.changed_nodes | join(', ') ~ '.') %}
    {% endif %}
    {% for stale in result.needs_export %}
        {% do lines.append('Needs `lineage-guard dbt export`: ' ~ stale.node ~ ', since ' ~ stale.why ~ '.') %}
    {% endfor %}
    {% if result.incomplete %}{% do lines.append('The export was incomplete: ' ~ result.incomplete) %}{% endif %}
    {% if not result.schedule_checked %}
        {% do lines.append('The schedule was NOT checked: there is no snapshot of it. If you have DAGs, run `lineage-guard dbt export` where they are, and commit the macro that it writes.') %}
    {% endif %}
    {# Names cannot move the cursor or change colours. #}
    {{ return(modules.re.sub('[\\x00-\\x09\\x0b-\\x1f\\x7f-\\x9f]', '?', lines | join('\n'))) }}
{% endmacro %}
