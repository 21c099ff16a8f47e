# Two Applications, for a parent that syncs them in waves. Not tested with Argo CD, nor checked against its schemas.
# Before Argo CD 3.3, run `kubectl schoolbell release` before you delete the first.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: schoolbell
  namespace: argocd
  # Without it, a deletion runs no hook and removes nothing.
  finalizers: [resources-finalizer.argocd.argoproj.io]
spec:
  project: default
  source:
    repoURL: registry.example/charts # where you pushed the chart
    chart: schoolbell
    targetRevision: 0.1.0
    helm:
      valuesObject:
        image: {repository: registry.example/schoolbell}
        nvidia: {namespace: gpu-operator}
  destination: {name: in-cluster, namespace: schoolbell-system}
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    syncOptions: [CreateNamespace=true, ServerSideApply=true]
    managedNamespaceMetadata:
      labels:
        pod-security.kubernetes.io/enforce: privileged # for the agent's hostPID
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: pools
  namespace: argocd
  annotations:
    argocd.argoproj.io/sync-wave: "1" # the chart brings the CRDs
spec:
  project: default
  source: {repoURL: "https://git.example/platform.git", path: pools}
  destination: {name: in-cluster}
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    retry: {limit: 10}
