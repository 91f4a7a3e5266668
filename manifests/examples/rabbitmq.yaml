# Helm values: one RabbitMQ queue, read from the management API with the password in the Secret "rabbitmq".
config:
  sources:
    rabbit:
      rabbitMQ:
        url: http://rabbitmq.messaging.svc:15672
        username: autoscaler
        password: {secretKeyRef: {name: rabbitmq, key: password}}
        vhost: shop
  metrics:
    - {name: orders, source: rabbit, queue: orders, namespaces: [shop]}
