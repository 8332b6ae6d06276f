insert into raw.orders values (1)
