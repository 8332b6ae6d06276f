create view outside.v as select * from outside.base;
