{% macro raw_table(name) %}{{ return(var('raw_schema') ~ '.' ~ name) }}{% endmacro %}

{% macro archive(name) %}
    {% do run_query('insert into hooks.archive select * from ' ~ raw_table(name)) %}
{% endmacro %}
