select ordered_on, customer, count(*) as orders
from {{ ref('v_customer_orders') }}
group by ordered_on, customer
