# A word count in which the commonest words are spread over all the counting tasks, and then merged.
#
#   eyewall run examples/hot_words.yaml --set input=FILE --set least=100
name: hot-words
parameters:
  input: data/opticks.txt
  least: 1000

spouts:
  - id: lines
    file: {path: "${input}", format: lines}

bolts:
  - id: words
    from: lines
    split: {value: line, output: word}
  - id: counts
    from: words
    parallelism: 8
    grouping: {hot_key: word}
    window: # the end of the input ends every session
      partial: true
      session: 365d
      processing_time: true
      group_by: [word]
      select: word, count(*) AS count
      having: count >= ${least}
  - id: totals
    merge: counts
  - id: print
    from: totals
    stdout: table
