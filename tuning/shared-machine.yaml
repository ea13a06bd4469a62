# For cores that other programs use too. The system places the threads, and none of them spins.
config:
  wait_strategy: block
  pinning: false
