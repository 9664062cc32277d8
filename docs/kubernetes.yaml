# gqlmcp as a sidecar of the container `app`. First:
#   kubectl create secret generic gqlmcp --from-literal=token=...
apiVersion: apps/v1
kind: Deployment
metadata:
  name: myapp
spec:
  replicas: 2
  selector:
    matchLabels: {app: myapp}
  template:
    metadata:
      labels: {app: myapp}
    spec:
      # The preStop pause, gqlmcp's grace period of 30 s, and time to exit.
      terminationGracePeriodSeconds: 45
      initContainers:
        # restartPolicy keeps the app running, and stops it only after gqlmcp has drained (Kubernetes 1.29+).
        - name: app
          image: myapp:1.0
          restartPolicy: Always
          ports: [{name: app, containerPort: 8000}]
      containers:
        - name: gqlmcp
          image: gqlmcp:0.2.0
          args: [serve, "http://127.0.0.1:8000/openapi.json"]
          env:
            - {name: GQLMCP_PORT, value: "8080"}
            - {name: GQLMCP_PUBLIC_URL, value: "https://mcp.example.com"}
            - {name: GQLMCP_FORWARDED_ALLOW_IPS, value: 10.0.0.0/8}
            - {name: GQLMCP_LOG_FORMAT, value: json}
            - name: GQLMCP_AUTH_TOKEN
              valueFrom:
                secretKeyRef: {name: gqlmcp, key: token}
          ports: [{name: mcp, containerPort: 8080}]
          startupProbe:
            httpGet: {path: /_gqlmcp/live, port: mcp}
            periodSeconds: 2
            failureThreshold: 45
          livenessProbe:
            httpGet: {path: /_gqlmcp/live, port: mcp}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /_gqlmcp/ready, port: mcp}
            timeoutSeconds: 2
          lifecycle:
            # Lets the Service take the pod out before the port closes.
            preStop:
              exec: {command: [sleep, "5"]}
          resources:
            requests: {cpu: 100m, memory: 192Mi}
            limits: {memory: 1Gi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts: [{name: tmp, mountPath: /tmp}]
      volumes:
        - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: myapp
spec:
  selector: {app: myapp}
  ports:
    - {name: app, port: 80, targetPort: 8000}
    - {name: mcp, port: 8080, targetPort: mcp}
