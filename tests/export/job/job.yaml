# Several flows in one topology, so that Storm starts once. Each writes files under `out`.
name: exported
parameters: {out: null}
config: {accept_replays: true}

spouts:
  - id: orders
    file: {path: data/orders-*.csv, types: {id: int, at: timestamp, price: decimal}}
  - id: oddities
    file: data/oddities.jsonl
  - id: prices
    tracking: false
    file: {path: data/orders-*.csv, types: {price: decimal}}
  - id: numbers
    parallelism: 2
    tasks: 3
    tracking: false
    generator: {rows: 6000, fields: {n: {sequence: {start: 1}}, key: {int: {min: 1, max: 40}}}}
  - id: tracked
    generator: {rows: 2000, fields: {n: {sequence: {start: 1}}}}
  - id: queue
    shell: [./child.py, spout, "${out}"]
    outputs: [n]

bolts:
  - id: named
    from: orders
    parallelism: 2
    lookup: {path: data/cities.csv, key: city}
  - id: sorted
    from: named
    grouping: local_or_shuffle
    route: {to: {large: price > 100, other: true}}
  - id: large
    from: sorted.large
    file: {path: "${out}/large.jsonl", append: true}
  - id: later
    from: sorted.other
    parallelism: 2
    grouping: all
    select: id, at + INTERVAL '1' DAY AS due, price * 3 AS thrice, 6 / (id - 2) AS share
  - id: other
    from: later
    file: {path: "${out}/other.jsonl", append: true}
  - id: unreadable
    from: orders.dead_letters
    select: component, cause
  - id: refused
    from: unreadable
    file: {path: "${out}/refused.jsonl", append: true}
  - id: printed
    from: sorted.large
    stdout: jsonl

  - id: copied
    from: oddities
    grouping: global
    file: {path: "${out}/oddities.jsonl", append: true}

  - id: per_price
    from: prices
    parallelism: 3
    window: {session: 1d, processing_time: true, group_by: price, select: count(*) AS orders}
  - id: per_key
    from: numbers
    parallelism: 2
    window: {session: 1d, processing_time: true, group_by: key, select: "key, sum(n) AS total"}
  - id: totals
    from: [per_price, per_key]
    file: {path: "${out}/totals.jsonl", append: true}

  - id: per_moment
    from: tracked
    window: {tumbling: 200ms, processing_time: true, select: sum(n) AS total}
  - id: moments
    from: per_moment
    file: {path: "${out}/moments.jsonl", append: true}

  - id: flaky
    from: queue
    shell: [./child.py, bolt]
    outputs: [n]
  - id: stored
    from: flaky
    file: {path: "${out}/stored.jsonl", append: true}
