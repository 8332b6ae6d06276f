{# The exported findings, and those that the added parents bring, less what was rejected or is in the baseline. #}
{% macro lineage_guard_findings(snapshot, nodes, added) %}
    {% set findings, needs = {}, {} %}
    {% for finding in snapshot.findings %}
        {% do findings.update({finding['id']: finding}) %}
        {% if finding['is_need'] %}{% do needs.update({(finding['job'], finding['relation']): finding}) %}{% endif %}
    {% endfor %}
    {% if added %}
        {% for id, pairs in snapshot.hidden_refs.items() if lineage_guard.lineage_guard_all_ordered(pairs, nodes) %}
            {% do findings.pop(id, none) %}
        {% endfor %}
        {% for finding in lineage_guard.lineage_guard_new_needs(snapshot, nodes, added, findings) %}
            {# A need has one finding. A reader from another team makes it a cross-team one. #}
            {% set old = needs.get((finding.job, finding.relation)) %}
            {% set kept = old if old and (old.rule == finding.rule or finding.rule != 'undeclared-cross-team-read') else finding %}
            {% do kept.update({'nodes': finding.nodes + (findings.pop(old.id, old).nodes if old else [])}) %}
            {% do findings.update({kept.id: kept}) %}
            {% do needs.update({(kept.job, kept.relation): kept}) %}
        {% endfor %}
    {% endif %}

    {% set today = modules.datetime.date.today().isoformat() %}
    {% set rank = {'error': 0, 'warning': 1, 'info': 2} %}
    {% set open = [] %}
    {% for finding in findings.values() %}
        {% set is_rejected = today <= snapshot.rejected_until.get(finding.id, '')
            and rank[finding.severity] >= rank.get(snapshot.get('rejected_up_to', {}).get(finding.id), 0) %}
        {% set is_adopted = rank[finding.severity] >= rank.get(snapshot.baseline.get(finding.id), 3) %}
        {% if finding.pop('is_reopened', false) or not (is_rejected or is_adopted) %}
            {% do open.append(finding) %}
        {% endif %}
    {% endfor %}
    {{ return(open) }}
{% endmacro %}


{# Groups the findings as the export did, the worst first. One that it gave no cause is a cause of its own. #}
{% macro lineage_guard_causes(findings, known) %}
    {% set wording, causes = {}, {} %}
    {% for cause in known %}{% do wording.setdefault(cause.id, cause) %}{% endfor %}
    {% for finding in findings %}
        {% set id = finding.get('cause_id') or finding.id %}
        {% set words = wording.get(id, {'summary': finding.message, 'edit': none}) %}
        {% set cause = {'id': id, 'severity': finding.severity, 'summary': words.summary, 'edit': words.edit, 'findings': []} %}
        {% do causes.setdefault(id, cause).findings.append(finding.id) %}
    {% endfor %}
    {% set ranked = [] %}
    {% for id in wording | list + causes | reject('in', wording) | list if id in causes %}{% do ranked.append(causes[id]) %}{% endfor %}
    {% set worst_first = [] %}
    {% for level in ['error', 'warning', 'info'] %}{% do worst_first.extend(ranked | selectattr('severity', 'eq', level)) %}{% endfor %}
    {{ return(worst_first) }}
{% endmacro %}


{# Whether dbt's graph now leads from each pair's target to its reader. #}
{% macro lineage_guard_all_ordered(pairs, nodes) %}
    {% for reader, target in pairs %}
        {% if target not in lineage_guard.lineage_guard_ancestors(reader, nodes) %}{{ return(false) }}{% endif %}
    {% endfor %}
    {{ return(true) }}
{% endmacro %}


{# Macros cannot recurse deeply, so these walks loop over a list that grows as they go. #}
{% macro lineage_guard_ancestors(start, nodes) %}
    {% set queue, seen = [start], {} %}
    {% for key in queue %}
        {% for parent in (nodes[key].depends_on.get('nodes') or [] if key in nodes else []) if parent not in seen %}
            {% do seen.update({parent: true}) %}
            {% do queue.append(parent) %}
        {% endfor %}
    {% endfor %}
    {{ return(seen) }}
{% endmacro %}


{# Each relation that can be reached from `start`, with the relations passed on the way. #}
{% macro lineage_guard_ways(start, neighbours) %}
    {% set queue, ways = [start], {start: []} %}
    {% for relation in queue %}
        {% for next in neighbours.get(relation, []) if next not in ways %}
            {% do ways.update({next: ways[relation] + [relation]}) %}
            {% do queue.append(next) %}
        {% endfor %}
    {% endfor %}
    {{ return(ways) }}
{% endmacro %}


{# The findings that the added parents bring. A read that relies on a broken sensor reopens that one among `findings`. #}
{% macro lineage_guard_new_needs(snapshot, nodes, added, findings) %}
    {% set known, behind, above = snapshot.nodes, {}, {} %}
    {% for relation, view in snapshot.views.items() %}{% do behind.update({relation: view['reads']}) %}{% endfor %}
    {% for key, parents in added.items() if known[key].relation in behind %}
        {% for parent in parents %}{% do behind[known[key].relation].append(known[parent].relation) %}{% endfor %}
    {% endfor %}
    {% for view, reads in behind.items() %}
        {% for read in reads if read in behind %}{% do above.setdefault(read, []).append(view) %}{% endfor %}
    {% endfor %}

    {% set found = [] %}
    {% for key, parents in added.items() %}
        {% set readers = lineage_guard.lineage_guard_readers(snapshot, nodes, key, above) %}
        {% for parent in parents %}
            {% for relation, via in lineage_guard.lineage_guard_ways(known[parent].relation, behind).items() if relation not in behind %}
                {% for reader in readers if reader.job not in snapshot.classes[snapshot.tables[relation]].writers %}
                    {% set finding = lineage_guard.lineage_guard_judge(snapshot, reader, relation, reader.via + via) %}
                    {% if finding %}{% do found.append(finding) %}{% endif %}
                    {% set sensor = findings.get(snapshot.jobs[reader.job].get('broken_sensors', {}).get(snapshot.tables[relation])) %}
                    {% if sensor and reader.job ~ ' reads ' ~ relation not in sensor.includes %}
                        {% do sensor.update({'is_reopened': true, 'nodes': sensor.nodes + reader.nodes}) %}
                    {% endif %}
                {% endfor %}
            {% endfor %}
        {% endfor %}
    {% endfor %}
    {{ return(found) }}
{% endmacro %}


{# Who comes to read what a node reads: the jobs that build it, or for a view, those that read through it. #}
{% macro lineage_guard_readers(snapshot, nodes, key, above) %}
    {% set known, readers = snapshot.nodes, [] %}
    {% set relation = known[key].relation %}
    {% if relation not in snapshot.views %}
        {% for job in known[key].jobs %}
            {% do readers.append({'job': job, 'name': nodes[key].name, 'team': known[key].team, 'via': [], 'nodes': [key]}) %}
        {% endfor %}
        {{ return(readers) }}
    {% endif %}
    {% set views = {} %}
    {% for view, way in lineage_guard.lineage_guard_ways(relation, above).items() %}
        {% do views.update({view: [view] + way[::-1]}) %}
    {% endfor %}
    {% for view, via in views.items() %}
        {% for job, name, team, node in snapshot.views[view].readers %}
            {% do readers.append({'job': job, 'name': name, 'team': team, 'via': via, 'nodes': [key, node] | select | list}) %}
        {% endfor %}
    {% endfor %}
    {{ return(readers) }}
{% endmacro %}


{# The export has worked out what it would mean for each job to read each kind of table. #}
{% macro lineage_guard_judge(snapshot, reader, relation, via) %}
    {% set job, class = snapshot.jobs[reader.job], snapshot.tables[relation] %}
    {% set verdict = snapshot.verdicts.get(job.verdicts[reader.team].get(class)) %}
    {% if not verdict %}{{ return(none) }}{% endif %}
    {% if 'cause' in verdict %}{% do snapshot.causes.append(verdict.cause) %}{% endif %}
    {% set chain = [reader.name] %}
    {% for view in via %}{% do chain.append(snapshot.views[view].label) %}{% endfor %}
    {{ return({
        'id': local_md5([verdict.rule, reader.job, relation] | join('\n'))[:12],
        'rule': verdict.rule,
        'severity': verdict.severity,
        'job': reader.job,
        'relation': relation,
        'via': via,
        'writers': snapshot.classes[class].writers,
        'timing': verdict.timing,
        'message': reader.job ~ verdict.message | join(relation),
        'location': job.location,
        'chain': chain + [relation.split('.')[-2:] | join('.')],
        'nodes': reader.nodes,
        'is_need': true,
        'includes': [],
        'cause_id': verdict.get('cause', {}).get('id'),
    }) }}
{% endmacro %}
