# Every built-in state, for the checkpoint beside this file.
name: format-1
parameters: {tasks: 2, rate: none}
spouts:
  - {id: trades, file: {path: trades.csv, time: time, lag: 3s, rate: "${rate}"}}
  - {id: quotes, file: {path: quotes.csv, time: time, lag: 3s, rate: "${rate}"}}
bolts:
  - id: sliding
    from: trades
    parallelism: ${tasks}
    window:
      sliding: 20s
      every: 10s
      group_by: symbol
      select: >
        symbol, concat_ws(' ', count(*), count(price), count(DISTINCT price), sum(price), min(price),
        avg(price), weighted_mean(price, price), first(price), median(price),
        approx_percentile(price, 0.9), most_frequent(price, 1), top(price, price, 2)) AS result
  - id: sessions
    from: trades
    parallelism: ${tasks}
    window: {session: 4s, group_by: symbol, select: "symbol, max(price) AS result"}
  - id: counted
    from: trades
    parallelism: ${tasks}
    window: {sliding: 5 tuples, every: 3 tuples, group_by: symbol, select: "symbol, last(price) AS result"}
  - id: joined
    parallelism: ${tasks}
    join: {sources: [trades, quotes], key: symbol, window: 7s, select: "symbol, quotes:price AS result"}
  - id: latest
    parallelism: ${tasks}
    as_of_join: {left: trades, latest: quotes, key: symbol, select: "symbol, quotes:price AS result"}
  - id: near
    parallelism: ${tasks}
    interval_join: {left: trades, right: quotes, key: symbol, after: 3s, select: "symbol, quotes:price AS result"}
  - id: write
    from: [sliding, sessions, counted, joined, latest, near]
    file: out.csv
