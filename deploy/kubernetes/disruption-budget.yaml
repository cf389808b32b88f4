apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: wholecall
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: wholecall}
