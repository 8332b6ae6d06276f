{{ config(materialized='view') }}

select customers.name as customer, orders.ordered_on, orders.amount
from {{ source('landing', 'stg_orders') }} as orders
join {{ source('crm', 'customers') }} as customers on customers.id = orders.customer_id
