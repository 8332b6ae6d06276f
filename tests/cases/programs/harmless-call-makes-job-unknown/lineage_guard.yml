# The tasks preview a DataFrame that came by XCom, step through a cursor's results, read a table's comment, and ask a person to approve.
# None of that can touch a table, so all four jobs are understood.
version: 1
connections:
  db: {dialect: postgres, database: depot, schema: public}
