apiVersion: apps/v1
kind: Deployment
metadata:
  name: wholecall
spec:
  replicas: 3
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {app.kubernetes.io/name: wholecall}
  template:
    metadata:
      labels: {app.kubernetes.io/name: wholecall}
    spec:
      # The Service would otherwise add WHOLECALL_PORT and the like, which are no settings.
      enableServiceLinks: false
      automountServiceAccountToken: false
      # Longer than preStop and the drain setting together.
      terminationGracePeriodSeconds: 140
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: wholecall}
      containers:
        - name: wholecall
          image: wholecall
          args: [serve, --config, /etc/wholecall/wholecall.yaml]
          envFrom:
            - secretRef: {name: wholecall}
          ports:
            - {name: http, containerPort: 8787}
          readinessProbe:
            httpGet: {path: /_wholecall/readyz, port: http}
            periodSeconds: 2
          livenessProbe:
            httpGet: {path: /_wholecall/healthz, port: http}
            timeoutSeconds: 5
          lifecycle:
            # Keep serving until every node has taken the pod out of the Service.
            preStop:
              sleep: {seconds: 5}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/wholecall, readOnly: true}
      volumes:
        - name: config
          configMap: {name: wholecall}
