# Hits and bytes for each status, every ten seconds, from a web server's combined log.
#
#   eyewall run examples/access_log.yaml --set input=/var/log/nginx/access.log
name: access-log
parameters:
  input: data/access.log
  lag: 60s # how far out of order a line may be
  parallelism: 2
  follow: false # true tails the file until it is stopped

spouts:
  - id: log
    file:
      path: ${input}
      format: combined_log
      follow: ${follow}
      time: time
      lag: ${lag}

bolts:
  - id: per_status
    from: log # grouped by status, because the window is
    parallelism: ${parallelism}
    window:
      tumbling: 10s
      group_by: [status]
      select: window_start, status, count(*) AS hits, sum(bytes) AS bytes
  - id: in_order
    from: per_status
    in_time_order:
  - id: print
    from: in_order
    stdout: jsonl
