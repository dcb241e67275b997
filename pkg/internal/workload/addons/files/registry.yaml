apiVersion: v1
kind: ConfigMap
metadata: {name: registry, namespace: kube-system}
data:
  config.yaml: |
    version: 0.1
    log: {level: warn}
    storage:
      filesystem: {rootdirectory: /data}
      delete: {enabled: true}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: registry, namespace: kube-system}
spec:
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: registry}
  template:
    metadata:
      labels: {app: registry}
    spec:
      nodeSelector: {kubernetes.io/hostname: "{{.Node}}"}
      tolerations: [{key: node-role.kubernetes.io/control-plane, effect: NoSchedule}]
      # With one address and no pod's, one firewall rule decides who may connect.
      hostNetwork: true
      # The Service's REGISTRY_ variables would be read as settings.
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 1
      containers:
        - name: registry
          image: "{{index .Images 0}}"
          command: [registry, serve, /config/config.yaml]
          env: [{name: OTEL_TRACES_EXPORTER, value: none}, {name: REGISTRY_HTTP_ADDR, value: "{{.NodeIP}}:5000"}]
          ports: [{containerPort: 5000, hostPort: 5000, hostIP: "{{.NodeIP}}"}]
          volumeMounts: [{name: config, mountPath: /config}, {name: data, mountPath: /data}]
      volumes:
        - {name: config, configMap: {name: registry}}
        - {name: data, hostPath: {path: /var/lib/devk/registry, type: DirectoryOrCreate}}
---
apiVersion: v1
kind: Service
metadata: {name: registry, namespace: kube-system}
spec:
  selector: {app: registry}
  ports: [{port: 80, targetPort: 5000}]
---
# Tilt, Skaffold and others read this (KEP-1755).
apiVersion: v1
kind: ConfigMap
metadata: {name: local-registry-hosting, namespace: kube-public}
data:
  localRegistryHosting.v1: |
    host: "localhost:{{.RegistryPort}}"
    hostFromClusterNetwork: "registry.kube-system.svc.{{.DNSDomain}}:80"
