# The most tuples a second. It takes more memory, and under full load each tuple waits longer.
config:
  wait_strategy: progressive
  batch_bytes: 128KiB
  ring_slots: 32
  max_pending: 262144
  pinning: true
