# What sets each role apart. pod.yaml adds all that they share.
apiVersion: apps/v1
kind: Deployment
metadata: {name: api}
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: api}
  template:
    metadata:
      labels: {app.kubernetes.io/component: api}
    spec:
      containers:
        - name: gate
          args: [serve, --roles, api]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: ui}
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: ui}
  template:
    metadata:
      labels: {app.kubernetes.io/component: ui}
    spec:
      containers:
        - name: gate
          args: [serve, --roles, ui]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: worker}
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: worker}
  template:
    metadata:
      labels: {app.kubernetes.io/component: worker}
    spec:
      containers:
        - name: gate
          args: [serve, --roles, worker]
          env:
            - name: AUDIT_KEY
              valueFrom: {secretKeyRef: {name: refundgate-audit, key: AUDIT_KEY}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: payout}
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: payout}
  template:
    metadata:
      labels: {app.kubernetes.io/component: payout}
    spec:
      containers:
        - name: gate
          args: [serve, --roles, payout]
          env:
            - name: PAYMENTS_WRITE_TOKEN
              valueFrom: {secretKeyRef: {name: refundgate-write, key: PAYMENTS_WRITE_TOKEN}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: api}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/component: api}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: ui}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/component: ui}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: worker}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/component: worker}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: payout}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/component: payout}
