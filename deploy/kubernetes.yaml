# Two nodes on one PostgreSQL. docs/deployment.md says how to make the Secret named `onceward`.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: onceward
spec:
  replicas: 2
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels: { app: onceward }
  template:
    metadata:
      labels: { app: onceward }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # The drain delay, and 90 seconds for a call that has left.
      terminationGracePeriodSeconds: 110
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app: onceward }
      containers:
        - name: onceward
          image: onceward:0.1.0
          envFrom:
            - secretRef: { name: onceward }
          env:
            - { name: ONCEWARD_ADMIN_LISTEN, value: "0.0.0.0:7481" }
            # Your ingress ends TLS, and the network policy below lets little else in.
            - { name: ONCEWARD_ADMIN_BEHIND_TLS_PROXY, value: "true" }
            - { name: ONCEWARD_ADMIN_HOSTS, value: onceward.example.com }
            - { name: ONCEWARD_DRAIN_DELAY, value: 10s }
          ports:
            - { name: proxy, containerPort: 7480 }
            - { name: admin, containerPort: 7481 }
          # A node reads Stripe's latest events before it answers, for up to a minute.
          startupProbe:
            httpGet: { path: /livez, port: admin }
            periodSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: { path: /healthz, port: admin }
            periodSeconds: 2
          livenessProbe:
            httpGet: { path: /livez, port: admin }
          resources:
            requests: { cpu: 250m, memory: 128Mi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: large-requests, mountPath: /tmp }
      volumes:
        - { name: data, emptyDir: { medium: Memory } }
        - { name: large-requests, emptyDir: {} }
---
apiVersion: v1
kind: Service
metadata:
  name: onceward
spec:
  selector: { app: onceward }
  ports:
    - { name: proxy, port: 7480, targetPort: proxy }
    - { name: admin, port: 7481, targetPort: admin }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: onceward
spec:
  minAvailable: 1
  selector:
    matchLabels: { app: onceward }
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: onceward
spec:
  podSelector:
    matchLabels: { app: onceward }
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: { onceward-client: "true" }
      ports:
        - port: proxy
    # The namespaces of your ingress controller and of Prometheus.
    - from:
        - namespaceSelector:
            matchLabels: { onceward-admin: "true" }
      ports:
        - port: admin
