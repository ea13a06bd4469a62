# Larger batches and rings, for a job at full load. It takes more memory, and each tuple waits longer.
# The defaults are often as fast, so measure it.
config:
  wait_strategy: progressive
  batch_bytes: 128KiB
  ring_slots: 32
  max_pending: 262144
  pinning: true
