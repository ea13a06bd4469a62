# `range` and `primes` are in own_parts.rs, so run this with that program:
#
#   cargo run --release --example own_parts -- run examples/own_parts.yaml
parameters:
  to: 30

spouts:
  - id: numbers
    range: {from: 1, to: "${to}"}
    outputs: [n]

bolts:
  - id: primes
    from: numbers
    primes: n
  - id: print
    from: primes
    stdout: lines
