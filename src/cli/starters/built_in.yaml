# Each store's takings by the hour. For another file: eyewall run topology.yaml --set input=FILE
parameters:
  input: orders.csv

spouts:
  - id: orders
    file:
      path: ${input}
      format: csv
      types: {total: decimal}
      time: time
      lag: 15m # how far out of order a row may be

bolts:
  - id: hourly
    from: orders
    window:
      tumbling: 1h
      group_by: [store]
      select: window_start, store, count(*) AS orders, sum(total) AS takings
  - id: in_order
    from: hourly
    in_time_order:
  - id: print
    from: in_order
    stdout: table
