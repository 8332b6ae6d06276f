create schema if not exists crm;

create or replace table crm.customers as
select * from read_csv('{{ params.landing }}/customers.csv');
