{# Each case's folder is its schema. #}
{% macro generate_schema_name(custom_schema_name, node) -%}
    {{ custom_schema_name or (node.fqn[1] if node.fqn | length > 2 else 'main') }}
{%- endmacro %}
