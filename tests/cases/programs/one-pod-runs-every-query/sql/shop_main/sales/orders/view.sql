CREATE OR REPLACE VIEW `shop_public.sales.orders` AS SELECT * FROM `shop_main.till_stable.orders`
