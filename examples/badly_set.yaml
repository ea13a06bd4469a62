# A word count with settings that each looked wise to someone, for `eyewall tune` to repair.
#
#   eyewall tune examples/badly_set.yaml
#   eyewall run examples/badly_set.yaml --profile badly_set.profile.yaml
name: badly-set
parameters:
  input: data/opticks.txt

config:
  batch_bytes: 128 # "small batches are quick"
  ring_slots: 2 # "to save memory"
  wait_strategy: block # "to save CPU"

spouts:
  - id: lines
    file: {path: "${input}", format: lines}
    max_pending: 16 # "so that nothing piles up"

bolts:
  - id: words
    from: lines
    parallelism: 24 # "the more the better"
    split: {value: line, output: word}
  - id: counts
    from: words
    parallelism: 24
    window: # the end of the input ends every session
      session: 365d
      processing_time: true
      group_by: [word]
      select: word, count(*) AS count
  - id: common
    from: counts
    filter: count >= 1000
  - id: print
    from: common
    stdout: csv
