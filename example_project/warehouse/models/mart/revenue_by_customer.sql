select customer_id, sum(euros) as revenue
from {{ ref('orders_in_euros') }}
group by customer_id
