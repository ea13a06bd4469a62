# Leaves each word's count as its score in the sorted set `words`.
#
#   eyewall run examples/redis_word_count.yaml --set input=FILE --set redis=URL
#   redis-cli zrange words 0 9 rev withscores
name: redis-word-count
parameters:
  input: data/opticks.txt
  redis: redis://localhost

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
  - id: store
    from: counts
    redis: # it sets totals, so a command that is sent twice does no harm
      url: ${redis}
      command: [ZADD, words, "{count}", "{word}"]
