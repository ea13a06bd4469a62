# Flags large orders. For another file: eyewall run topology.yaml --set input=FILE
parameters:
  input: orders.csv
  above: 100

spouts:
  - id: orders
    file: {path: "${input}", format: csv}

bolts:
  - id: flagged
    from: orders
    shell: [python3, flag.py]
    outputs: [store, total, large]
    set: {above: "${above}"}
  - id: print
    from: flagged
    stdout: table
