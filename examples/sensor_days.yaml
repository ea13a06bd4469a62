# The number of readings in each day, with the lowest and the highest, from a CSV file.
#
#   eyewall run examples/sensor_days.yaml --set input=readings.csv --set output=days.jsonl
#
# With `--state DIR` it can be killed at any moment and run again, and writes each day once.
name: sensor-days
parameters:
  input: data/sensor.csv
  output: "-" # standard output
  rate: none # or rows a second

spouts:
  - id: readings
    file:
      path: ${input}
      format: csv
      columns: [timestamp: timestamp, value: float]
      time: timestamp
      lag: 2h
      rate: ${rate}

bolts:
  - id: days
    from: readings
    window:
      tumbling: 1d
      select: window_start, count(value) AS readings, min(value) AS min, max(value) AS max
  - id: write
    from: days
    file: {path: "${output}", format: jsonl}
