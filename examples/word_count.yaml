# The commonest words of a text, from built-in parts.
#
#   eyewall run examples/word_count.yaml --set input=FILE --set top=25
name: word-count
parameters:
  input: data/opticks.txt
  top: 10

spouts:
  - id: lines
    file: {path: "${input}", format: lines}

bolts:
  - id: words
    from: lines
    parallelism: 2
    split: {value: line, output: word}
  - id: counts
    from: words
    parallelism: 2
    window: # the end of the input ends every session
      session: 365d
      processing_time: true
      group_by: [word]
      select: word, count(*) AS count
  - id: ranking
    from: counts
    window:
      session: 365d
      processing_time: true
      select: top(word, count, ${top}) AS best
  - id: pairs
    from: ranking
    split: {value: best, output: pair}
  - id: rows
    from: pairs
    select: pair[1] AS word, pair[2] AS count
  - id: print
    from: rows
    stdout: table
