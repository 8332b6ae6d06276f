SELECT *
FROM `shop_public.sales.daily_v1`
JOIN web_stable.visits USING (day)
