apiVersion: v1
kind: Service
metadata:
  name: wholecall
spec:
  selector: {app.kubernetes.io/name: wholecall}
  ports:
    - {name: http, port: 8787, targetPort: http}
