insert into templates.{{ params.name }} select * from ref.x
