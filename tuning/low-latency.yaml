# The shortest wait for each tuple. It keeps every core of the topology busy, even when idle.
config:
  wait_strategy: spin
  pinning: true
