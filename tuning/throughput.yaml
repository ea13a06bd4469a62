# The most tuples a second. It takes more memory, and under full load each tuple waits longer.
config:
  wait_strategy: progressive
  batch_bytes: 64KiB
  ring_slots: 16
  max_pending: 131072
  pinning: true
