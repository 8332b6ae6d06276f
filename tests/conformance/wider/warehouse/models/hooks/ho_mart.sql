{{ config(pre_hook="insert into hooks.audit select count(*) from hooks_raw.in_hook") }}
{% if execute %}{% do run_query("select max(id) from hooks_raw.in_query") %}{% endif %}
select * from {{ raw_table('in_macro') }}
