# Copies a Kafka topic to another, through a Python bolt that rewrites dates as ISO 8601.
#
#   pip install -r examples/multilang/requirements.txt
#   eyewall run examples/kafka_dates/topology.yaml --set brokers=HOST:PORT
#
# Run it twice, and the two share the partitions. With `--state DIR` one copies exactly once.
# Keys and values must be text, and tombstones are skipped.
name: kafka-dates
parameters:
  brokers: localhost:9092
  input: notes
  output: dated-notes
  python: python3

spouts:
  - id: notes
    kafka:
      brokers: ${brokers}
      topic: ${input}
      format: lines
      metadata: [key]

bolts:
  - id: rewrite
    from: notes
    shell: ["${python}", rewrite.py]
    outputs: [key, line]
    stateless: true
  - id: write
    from: rewrite
    kafka:
      brokers: ${brokers}
      topic: ${output}
      key: key
      value: line
