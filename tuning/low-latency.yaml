# The shortest wait for each tuple. It keeps every core of the topology busy, even when idle.
config:
  wait_strategy: spin
  pinning: true
# A sink's thread has no core of its own. If it wakes it takes one at once, but if it stays
# runnable beside a thread that spins, it waits milliseconds for its turn.
blocking:
  wait_strategy: block
