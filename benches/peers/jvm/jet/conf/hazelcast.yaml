hazelcast:
  properties:
    hazelcast.phone.home.enabled: false
    hazelcast.socket.bind.any: false
  network:
    port:
      port: 0
    interfaces:
      enabled: true
      interfaces: [127.0.0.1]
    join:
      auto-detection:
        enabled: false
      multicast:
        enabled: false
  metrics:
    enabled: false
  jet:
    enabled: true
    cooperative-thread-count: 2
