# Model-labelled. `finds` has each relationship's left and right end; `+` joins the columns of one key.
on:
  sql: select 1 from orders o join customers c on c.id = o.customer_id and o.total > 10 and c.kind = 'firm'
  finds: [orders.customer_id customers.id]
using:
  sql: select 1 from orders join customers using (customer_id) left join regions using (customer_id)
  finds: [orders.customer_id customers.customer_id, regions.customer_id customers.customer_id]
comma:
  sql: select 1 from shop.orders, customers where orders.customer_id = customers.id
  finds: [orders.customer_id customers.id]
in:
  sql: select 1 from customers where id not in (select customer_id from orders where total > 5)
  finds: [orders.customer_id customers.id]
in, with a row:
  sql: select 1 from a where (x, y) in (select p, q from b)
  finds: [a.x+y b.p+q]
in, beside an or:
  sql: select 1 from orders where total > 5 or customer_id = any (select id from customers)
  finds: [orders.customer_id customers.id]
exists:
  sql: select 1 from customers c where not exists (select 1 from orders where customer_id = c.id)
  finds: [orders.customer_id customers.id]
a subquery in the select list:
  sql: select (select name from customers c where c.id = o.customer_id) from orders o
  finds: [orders.customer_id customers.id]
lateral, one level further down:
  sql: select 1 from customers c left join lateral (select count(*) from (select * from orders o where o.customer_id = c.id) x) l on true
  finds: [orders.customer_id customers.id]
a composite key in either order:
  sql: |
    select 1 from lines l join stock s on l.part = s.part and s.site = l.site;
    select 1 from stock s join lines l using (site, part);
    select 1 from lines l, stock s where (l.site, l.part) = (s.site, s.part)
  finds: [lines.part+site stock.part+site]
two keys stay two:
  sql: select 1 from orders o join addresses b on b.id = o.billing_id join addresses s on s.id = o.shipping_id
  finds: [orders.billing_id addresses.id, orders.shipping_id addresses.id]
a self-join:
  sql: select 1 from staff e join staff m on e.manager_id = m.id
  finds: [staff.manager_id staff.id]
a recursive self-join:
  sql: with recursive up as (select id from staff union all select s.id from staff s join up on s.manager_id = up.id) select * from up
  finds: [staff.manager_id staff.id]
casts:
  sql: select 1 from orders o join customers c on cast(o.customer_id as text) = lower(trim(c.id::text))
  finds: [orders.customer_id customers.id]
through common tables, subqueries and aliases:
  sql: |
    with a as (select * from orders), b (who, what) as (select customer_id, total from a),
    orders as (select who as buyer from b)
    select 1 from orders join (select c.id as k from customers c) x on buyer = k
  finds: [orders.customer_id customers.id]
through a temporary table:
  sql: |
    create temp table recent as select customer_id as who from orders;
    select 1 from recent r join customers c on c.id = r.who
  finds: [orders.customer_id customers.id]
through a star that renames:
  sql: select 1 from (select * rename (customer_id as who) from orders) o join customers c on c.id = o.who
  finds: [orders.customer_id customers.id]
through each branch of a union:
  sql: select 1 from (select buyer from web union all select payer from shop) s join customers c on c.id = s.buyer
  finds: [shop.payer customers.id, web.buyer customers.id]
unions meet only where their labels agree:
  sql: |
    select 1 from (select 'w' as kind, ref from web union all select 's', ref from shop) a
    join (select 'w' as kind, no from web_refunds union all select 's', no from shop_refunds) b on a.kind = b.kind and a.ref = b.no
  finds: [shop.ref shop_refunds.no, web.ref web_refunds.no]
a union joined to itself:
  sql: with u as (select k from a union all select k from b) select 1 from u x join u y on x.k = y.k
  finds: []
joins in parentheses:
  sql: select 1 from (orders o join customers c on c.id = o.customer_id) join regions r on r.id = c.region_id
  finds: [customers.region_id regions.id, orders.customer_id customers.id]
what every branch of an or has:
  sql: select 1 from orders o, customers c where (o.customer_id = c.id and c.age > 1) or (o.customer_id = c.id and o.total > 2)
  finds: [orders.customer_id customers.id]
a key that may be null:
  sql: select 1 from orders o join customers c on (o.customer_id = c.id or o.customer_id is null)
  finds: [orders.customer_id customers.id]
update, delete and merge:
  dialect: postgres
  sql: |
    update orders set name = c.name from customers c where c.id = orders.customer_id and c.age > %(age)s;
    delete from lines l using orders o where o.id = l.order_id;
    merge into stock s using parts p on p.id = s.part_id when matched then delete
  finds: [lines.order_id orders.id, orders.customer_id customers.id, stock.part_id parts.id]
two tables that both refer to a third:
  sql: select 1 from buyers b, sellers s, nations n where b.nation_id = s.nation_id and s.nation_id = n.id
  finds: [buyers.nation_id nations.id, sellers.nation_id nations.id]
a bare column, settled by the other side of the ON:
  sql: select 1 from orders join customers c on customer_id = c.id
  finds: [orders.customer_id customers.id]
bare columns, settled by other queries:
  sql: select buyer from orders; select number from customers; select 1 from orders, customers where buyer = number
  finds: [orders.buyer customers.number]
bare columns that nothing settles:
  sql: select 1 from orders, customers where customer_id = id
  finds: []
  skips: which table has customer_id is not known
a natural join of unknown columns:
  sql: select 1 from orders natural join customers
  finds: []
  skips: NATURAL JOIN
a natural join of known columns:
  sql: select 1 from (select customer_id, total from orders) o natural join (select id as customer_id, name from customers) c
  finds: [orders.customer_id customers.id]
ranges and filters:
  sql: select 1 from orders o join periods p on o.day between p.first and p.last and o.total <> p.total where o.paid = o.due
  finds: []
a key beside a range:
  sql: select 1 from orders o join customers c on c.id = o.customer_id and o.day >= c.valid_from
  finds: [orders.customer_id customers.id]
computed values:
  sql: select 1 from orders o join (select max(day) as day from visits) v on v.day = o.day join b on b.n = o.n + 1
  finds: []
an equality that narrows a spatial search:
  sql: select 1 from towns t join plots p on p.county = t.county and st_intersects(t.shape, p.shape)
  finds: []
a table and its own aggregate:
  sql: select 1 from orders o join (select customer_id, max(id) as last from orders group by 1) m on m.customer_id = o.customer_id and m.last = o.id
  finds: []
a table and its own aggregate, stored:
  sql: |
    create table totals as select customer_id as who, sum(total) from orders group by 1;
    select 1 from orders o join totals t on t.who = o.customer_id
  finds: []
arrays and structs:
  dialect: bigquery
  sql: select 1 from `p.d.orders` o, o.lines l, unnest(o.tags) t join `p.d.parts` p on p.id = l.part and p.ID = o.Part_Id
  finds: [orders.part_id parts.id]
case, where it matters:
  dialect: snowflake
  sql: select 1 from orders o join "customers" c on c."id" = o.customer_id
  finds: [ORDERS.CUSTOMER_ID customers.id]
an operator that sqlglot does not know:
  dialect: postgres
  sql: select 1 from orders o join customers c on c.id = o.customer_id order by c.name <% 'x'
  finds: [orders.customer_id customers.id]
a broken statement among good ones:
  sql: select 1 from orders o join (; select 1 from orders o join customers c on c.id = o.customer_id
  finds: [orders.customer_id customers.id]
  skips: does not parse
a mistyped first word:
  sql: selec 1 from a join b on a.x = b.y
  finds: []
  skips: cannot be read
either of two keys:
  sql: select 1 from transfers t join accounts a on a.id = t.payer or a.id = t.payee
  finds: [transfers.payee accounts.id, transfers.payer accounts.id]
either of two keys as a list, within a tenant:
  sql: select 1 from transfers t join accounts a on a.tenant = t.tenant and a.id in (t.payer, t.payee)
  finds: [transfers.payee+tenant accounts.id+tenant, transfers.payer+tenant accounts.id+tenant]
a choice between columns that are no keys:
  sql: select 1 from leads l join people p on l.phone = p.phone or l.city = p.city
  finds: []
a choice that only narrows a join on a key:
  sql: select 1 from orders o join customers c on c.id = o.customer_id and (c.code = o.sold_to or c.code = o.ship_to)
  finds: [orders.customer_id customers.id]
a filter on two tables that are joined on a key:
  sql: select 1 from refunds r join payments p on p.id = r.payment_id where r.amount = p.amount
  finds: [refunds.payment_id payments.id]
the rest of a known key in the where clause:
  sql: |
    create table payments (tenant int, id int, primary key (tenant, id));
    select 1 from refunds r join payments p on p.id = r.payment_id where r.tenant = p.tenant and r.amount = p.amount
  finds: [refunds.payment_id+tenant payments.id+tenant]
