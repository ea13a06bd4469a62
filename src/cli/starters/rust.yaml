# Flags large orders. For another file: cargo run --release -- run topology.yaml --set input=FILE
parameters:
  input: orders.csv
  above: 100

spouts:
  - id: orders
    file:
      path: ${input}
      format: csv
      types: {total: float}

bolts:
  - id: flagged
    from: orders
    flag: # in src/main.rs
      above: ${above}
  - id: print
    from: flagged
    stdout: table
