# Two instances behind a Service, for Kubernetes 1.30 or later. Set the image, and make the Secret first:
#   kubectl create secret generic dibs --from-file=secret --from-file=redis
apiVersion: apps/v1
kind: Deployment
metadata:
  name: dibs
  labels: {app.kubernetes.io/name: dibs}
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: dibs}
  template:
    metadata:
      labels: {app.kubernetes.io/name: dibs}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # they would add variables that start with DIBS_
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: dibs}
      containers:
        - name: dibs
          image: registry.example/dibs:1 # built from deploy/Containerfile
          env:
            - {name: DIBS_SECRET_FILE, value: /run/secrets/dibs/secret}
            - {name: DIBS_REDIS_FILE, value: /run/secrets/dibs/redis}
          ports:
            - {name: http, containerPort: 7380}
          # Redis's outage makes an instance unready, and is no reason to restart it.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            initialDelaySeconds: 10
            timeoutSeconds: 3
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 3
          lifecycle:
            preStop:
              sleep: {seconds: 5} # until the Service has stopped sending requests here
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: secrets, mountPath: /run/secrets/dibs, readOnly: true}
      volumes:
        - name: secrets
          secret: {secretName: dibs, defaultMode: 0440}
---
apiVersion: v1
kind: Service
metadata:
  name: dibs
  labels: {app.kubernetes.io/name: dibs}
spec:
  selector: {app.kubernetes.io/name: dibs}
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: dibs
  labels: {app.kubernetes.io/name: dibs}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: dibs}
