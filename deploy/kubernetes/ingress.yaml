apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: refundgate}
spec:
  tls:
    - {hosts: [refunds.shop.example], secretName: refundgate-tls}
  rules:
    - host: refunds.shop.example
      http:
        paths: # the longest that matches wins
          - {path: /v1/reviews, pathType: Prefix, backend: {service: {name: ui, port: {name: http}}}}
          - {path: /v1, pathType: Prefix, backend: {service: {name: api, port: {name: http}}}}
          - {path: /mcp, pathType: Prefix, backend: {service: {name: api, port: {name: http}}}}
          - {path: /webhooks, pathType: Prefix, backend: {service: {name: api, port: {name: http}}}}
          - {path: /openapi.json, pathType: Exact, backend: {service: {name: api, port: {name: http}}}}
          - {path: /openapi.yaml, pathType: Exact, backend: {service: {name: api, port: {name: http}}}}
          - {path: /, pathType: Prefix, backend: {service: {name: ui, port: {name: http}}}}
---
apiVersion: v1
kind: Service
metadata: {name: api}
spec:
  selector: {app.kubernetes.io/component: api}
  ports: [{name: http, port: 8080, targetPort: http}]
---
apiVersion: v1
kind: Service
metadata: {name: ui}
spec:
  selector: {app.kubernetes.io/component: ui}
  ports: [{name: http, port: 8080, targetPort: http}]
