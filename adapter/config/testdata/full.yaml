defaults:
  source: bus
  namespaces: [shop]
  interval: 10s
  maxAge: 2m

identities:
  default:
    workloadIdentity: {tenantId: tenant, clientId: client, tokenFile: /token, authorityHost: "https://login.microsoftonline.us"}
  node:
    managedIdentity: {clientId: node-client}
  legacy:
    clientSecret:
      tenantId: tenant
      clientId: legacy-client
      secret: {keyVault: {vault: "https://contoso.vault.azure.net", secret: legacy, identity: node}}

sources:
  bus:
    serviceBus: {host: contoso.servicebus.windows.net, identity: legacy, maxRequestsPerSecond: 5}
  partner:
    serviceBus:
      connectionString: {secretKeyRef: {name: partner, key: connection, namespace: shop}}
  cache:
    redis:
      host: {keyVault: {vault: "https://contoso.vault.azure.net", secret: redis-host}}
      port: 6380
      username: reader
      password: {keyVault: {vault: "https://contoso.vault.azure.net", secret: redis-password}}
      tls: true
      database: 2
  watched:
    redis:
      sentinel: {addresses: ["sentinel:26379"], masterName: main, username: s, password: {env: SENTINEL}}
  files:
    storageQueue: {host: contoso.queue.core.windows.net}
  rabbit:
    rabbitMQ: {url: {file: /rabbit-url}, vhost: /}

metrics:
  - {name: orders, queue: orders}
  - {name: poison, queue: orders, count: [deadLetter], interval: 30s, maxAge: 5m}
  - {name: audit, source: partner, topic: events, subscription: audit, namespaces: ["*"]}
  - {name: tenants, queuePattern: "tenant-.*", aggregate: max, allowMissing: true}
  - {name: jobs, source: cache, queues: ["q:ListA", "q:ListB"]}
  - {name: clicks, source: watched, queue: clicks, group: workers}
  - {name: uploads, source: files, queue: uploads}
  - {name: mail, source: rabbit, queue: mail, count: ready}
