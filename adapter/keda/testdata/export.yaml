# As `kubectl get -o yaml` gives it.
apiVersion: v1
kind: List
metadata: {resourceVersion: ""}
items:
- apiVersion: keda.sh/v1alpha1
  kind: ScaledObject
  metadata:
    name: orders
    namespace: shop
    uid: 0b0f3f0e-6c0b-4d0c-9d55-0d5b4a7c1e11
    creationTimestamp: "2026-03-01T10:00:00Z"
    finalizers: [finalizer.keda.sh]
    labels:
      team: checkout
      app.kubernetes.io/instance: shop
      scaledobject.keda.sh/name: orders
    annotations:
      autoscaling.keda.sh/paused: "false"
      kubectl.kubernetes.io/last-applied-configuration: "{}"
  spec:
    scaleTargetRef: {name: orders}
    pollingInterval: 15
    cooldownPeriod: 60
    maxReplicaCount: 30
    advanced:
      scalingModifiers: {}
      horizontalPodAutoscalerConfig:
        behavior:
          scaleDown:
            stabilizationWindowSeconds: 60
            policies: [{type: Percent, value: 50, periodSeconds: 30}]
    triggers:
    - type: azure-servicebus
      metadata: {namespace: contoso, queueName: orders, messageCount: "20"}
      authenticationRef: {name: azure, kind: ClusterTriggerAuthentication}
    - type: cpu
      metricType: Utilization
      metadata: {value: "70"}
  status:
    hpaName: keda-hpa-orders
    conditions: [{type: Ready, status: "True"}]
- apiVersion: keda.sh/v1alpha1
  kind: ScaledObject
  metadata: {name: orders, namespace: outlet}
  spec:
    scaleTargetRef: {kind: StatefulSet, name: orders}
    minReplicaCount: 2
    triggers:
    - type: azure-servicebus
      metadata: {namespace: contoso, topicName: events, subscriptionName: outlet}
      authenticationRef: {name: azure, kind: ClusterTriggerAuthentication}
    - type: redis
      name: urgent
      useCachedMetrics: true
      metadata: {addressFromEnv: REDIS, listName: "007", listLength: "3", databaseIndex: "2"}
      authenticationRef: {name: redis}
    - type: memory
      metricType: AverageValue
      metadata: {value: 500Mi, containerName: worker}
- apiVersion: keda.sh/v1alpha1
  kind: ClusterTriggerAuthentication
  metadata: {name: azure}
  spec:
    podIdentity: {provider: azure-workload, identityId: 6053ad54-0000-4000-8000-000000000001}
- apiVersion: keda.sh/v1alpha1
  kind: TriggerAuthentication
  metadata: {name: redis, namespace: outlet}
  spec:
    secretTargetRef: [{parameter: password, name: redis, key: password}]
- apiVersion: apps/v1
  kind: StatefulSet
  metadata: {name: orders, namespace: outlet}
  spec:
    template:
      spec:
        containers:
        - name: worker
          env: [{name: REDIS, value: "redis.outlet:6379"}]
