# Helm values: one Service Bus queue, read with the connection string in the Secret "bus".
config:
  sources:
    bus:
      serviceBus:
        connectionString: {secretKeyRef: {name: bus, key: connection}}
  metrics:
    - {name: orders, source: bus, queue: orders, namespaces: [shop]}
