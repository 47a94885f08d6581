# Penstock before the Service `api`. Build the image with scripts/image, push it where your cluster
# pulls from, name it below, and then: kubectl apply -f docker/kubernetes.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: penstock
data:
  # Running pods reload this when the kubelet hands them the change.
  penstock.yaml: |
    upstream: http://api:3000

    # Behind an ingress controller, name its addresses here, or all clients count as one.
    # trusted_proxies: [10.244.0.0/16]

    # Makes all pods share each limit, and keeps the counts when a pod is replaced.
    # store: {redis: "redis://redis:6379"}

    timeouts:
      # Requests keep arriving after SIGTERM, until every node has dropped the pod from the Service.
      drain_delay: 10s
      drain: 30s

    rules:
      - name: everyone
        limit_by: ip
        strategy: sliding_window
        limit: 100
        interval: 1m
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: penstock
spec:
  # Without a `store`, each pod counts by itself, so N replicas admit up to N times each limit.
  replicas: 1
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {app.kubernetes.io/name: penstock}
  template:
    metadata:
      labels: {app.kubernetes.io/name: penstock}
    spec:
      # Longer than drain_delay plus drain.
      terminationGracePeriodSeconds: 45
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: penstock
          image: registry.example.com/penstock:0.1.0
          ports:
            - {name: http, containerPort: 8080}
            - {name: admin, containerPort: 9180}
          readinessProbe:
            httpGet: {path: /readyz, port: admin}
            periodSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: admin}
            periodSeconds: 10
            timeoutSeconds: 5
          resources:
            requests: {cpu: 250m, memory: 128Mi}
            # Penstock sizes its workers and its connection cap by these.
            limits: {cpu: "2", memory: 512Mi}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            # No subPath: Kubernetes never updates such a mount.
            - {name: rules, mountPath: /etc/penstock, readOnly: true}
            - {name: state, mountPath: /var/lib/penstock}
      volumes:
        - name: rules
          configMap: {name: penstock}
        - name: state
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: penstock
spec:
  selector: {app.kubernetes.io/name: penstock}
  ports:
    - {name: http, port: 80, targetPort: http}
