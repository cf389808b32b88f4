# To deploy, with the token and any keys in secrets.env:
#   kubectl create secret generic wholecall --from-env-file=secrets.env
#   kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - deployment.yaml
  - service.yaml
  - disruption-budget.yaml
# The map's name carries a hash of the file, so a change to it rolls the pods.
configMapGenerator:
  - name: wholecall
    files: [wholecall.yaml]
images:
  - name: wholecall
    newName: registry.example/wholecall
    newTag: latest
