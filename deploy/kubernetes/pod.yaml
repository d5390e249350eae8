# Merged into every Deployment of roles.yaml, so a secret named here reaches
# every role.
apiVersion: apps/v1
kind: Deployment
metadata: {name: every-role}
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    spec:
      terminationGracePeriodSeconds: 45 # the sleep below, then a drain of up to 30 s
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: refundgate}
          matchLabelKeys: [app.kubernetes.io/component]
      containers:
        - name: gate
          image: refundgate
          env:
            - name: DATABASE_URL
              valueFrom: {secretKeyRef: {name: refundgate-read, key: DATABASE_URL}}
            - name: ORDERS_TOKEN
              valueFrom: {secretKeyRef: {name: refundgate-read, key: ORDERS_TOKEN}}
            - name: PAYMENTS_READ_TOKEN
              valueFrom: {secretKeyRef: {name: refundgate-read, key: PAYMENTS_READ_TOKEN}}
          ports:
            - {name: http, containerPort: 8080}
            - {name: metrics, containerPort: 9090}
          # Nothing answers until the store is migrated, which may wait ten
          # minutes for another pod's migration.
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            failureThreshold: 330
          # /healthz asks nothing of the store, whose outage a restart would not mend.
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 3
          lifecycle:
            # SIGTERM closes the port at once, so the ingress must let go first.
            preStop: {sleep: {seconds: 5}}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/refundgate, readOnly: true}
            - {name: data, mountPath: /var/lib/refundgate}
      volumes:
        - {name: config, configMap: {name: refundgate}}
        - {name: data, emptyDir: {sizeLimit: 64Mi}}
