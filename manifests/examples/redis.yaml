# Helm values: a Redis list and a stream's consumer group, with the password in the Secret "redis".
config:
  sources:
    cache:
      redis:
        host: redis.shop.svc:6379
        password: {secretKeyRef: {name: redis, key: password}}
  metrics:
    - {name: jobs, source: cache, queue: jobs, namespaces: [shop]}
    - {name: clicks, source: cache, queue: clicks, group: workers, namespaces: [shop]}
