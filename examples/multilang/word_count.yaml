# A word count whose spout and bolts are Python programs, written for Storm on pystorm.
#
#   pip install -r examples/multilang/requirements.txt
#   eyewall run examples/multilang/word_count.yaml --set input=FILE
name: python-word-count
parameters:
  input: ../data/opticks.txt
  least: 1000 # rarer words are not shown
  python: python3

spouts:
  - id: lines
    shell: ["${python}", lines.py]
    outputs: [line]
    set: {text: "${input:path}"}

bolts:
  - id: split
    from: lines
    shell: ["${python}", split.py]
    outputs: [word]
  - id: count
    from: split
    grouping: {fields: [word]}
    parallelism: 2
    shell: ["${python}", count.py]
    outputs: [word, count]
    tick_every: 1m # it emits the totals that have changed at each tick, and at the end
  - id: common
    from: count
    filter: count >= ${least}
  - id: print
    from: common
    stdout: table
