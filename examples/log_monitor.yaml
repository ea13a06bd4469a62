# Raises an alert when a client passes a request limit in a window.
#
#   eyewall run examples/log_monitor.yaml --set rabbitmq=URL --state monitor.state --set-aside bad.jsonl
#
# Each message in the queue `logs` is a line of a combined log. Alerts go to the queue `alerts` as JSON.
# The state folder keeps the open windows, whose messages RabbitMQ no longer has.
name: log-monitor
parameters:
  rabbitmq: amqp://localhost
  limit: 100
  window: 1m
  lag: 60s # how far out of order a line may be

spouts:
  - id: requests
    rabbitmq:
      url: ${rabbitmq}
      queue: logs
      format: combined_log
      time: time
      lag: ${lag}

bolts:
  - id: per_client
    from: requests
    window:
      tumbling: ${window}
      group_by: [client]
      select: window_start, client, count(*) AS requests
  - id: too_many
    from: per_client
    filter: requests > ${limit}
  - id: alert
    from: too_many
    rabbitmq: {url: "${rabbitmq}", queue: alerts}
