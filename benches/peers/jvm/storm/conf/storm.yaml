# One worker, in which tuples pass by reference.
topology.workers: 1
topology.testing.always.try.serialize: false

topology.producer.batch.size: 1024
topology.executor.receive.buffer.size: 32768
topology.batch.flush.interval.millis: 10

# Here, because executors drop what a bolt sets with withWatermarkInterval.
topology.bolts.watermark.event.interval.ms: 2

# Storm refuses a rate of zero.
topology.stats.sample.rate: 0.000001
topology.disable.loadaware.messaging: true
topology.eventlogger.executors: 0

# Six threads share two cores, so one with nothing to do should get off its core at once.
topology.bolt.wait.strategy: org.apache.storm.policy.WaitStrategyPark
topology.bolt.wait.park.microsec: 1000
topology.backpressure.wait.strategy: org.apache.storm.policy.WaitStrategyPark
topology.backpressure.wait.park.microsec: 1000

# The daemons share the worker's cores, so they get as little to do as they can.
storm.local.hostname: localhost
storm.metricstore.class: org.apache.storm.metricstore.NoOpMetricStore
storm.daemon.metrics.reporter.plugins: []
supervisor.worker.shutdown.sleep.secs: 1
