# Helm values: one Azure Storage queue, read with the connection string in the Secret "storage".
config:
  sources:
    files:
      storageQueue:
        connectionString: {secretKeyRef: {name: storage, key: connection}}
  metrics:
    - {name: thumbnails, source: files, queue: thumbnails, namespaces: [shop]}
