select id, customer_id, ordered_on, amount, currency
from {{ source('landing', 'stg_orders') }}
