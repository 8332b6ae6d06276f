select orders.id, orders.customer_id, orders.ordered_on, orders.currency, orders.amount * rates.euros as euros
from {{ ref('orders') }} as orders
join {{ ref('exchange_rates') }} as rates on rates.currency = orders.currency
