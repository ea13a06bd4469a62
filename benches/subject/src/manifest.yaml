# The job of `in_rust` in manifest.rs.
parameters: {input: null, output: null, workers: null, window: null, lag: null, skip: null}

spouts:
  - id: log
    file: {path: "${input}", format: combined_log, time: time, lag: "${lag}"}

bolts:
  - id: visits
    from: log
    filter: path <> '${skip}'
  - id: classes
    from: visits
    select: status // 100 AS class, path, bytes
  - id: totals
    from: classes
    parallelism: ${workers}
    window:
      tumbling: ${window}
      group_by: [class, path]
      select: window_start, window_end, class, path, count(*) AS hits, sum(bytes) AS bytes
  - id: write
    from: totals
    file: {path: "${output}", format: jsonl}
