SELECT day, SUM(amount) AS amount
FROM `shop_public.sales.orders`
{% if not is_init() %}
WHERE day = @submission_date
{% endif %}
GROUP BY day
