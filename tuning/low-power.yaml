# The least CPU time and the fewest wake-ups. Each tuple may have to wait for a thread to wake.
config:
  wait_strategy: block
