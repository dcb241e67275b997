# Only the tunnels between nodes: devk writes the CNI configuration and masquerades.
apiVersion: v1
kind: ServiceAccount
metadata: {name: flannel, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "devk:flannel"}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "devk:flannel"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "devk:flannel"}
subjects: [{kind: ServiceAccount, name: flannel, namespace: kube-system}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: flannel, namespace: kube-system}
data:
  net-conf.json: '{"Network": "{{.PodCIDR}}", {{if .PodCIDRv6.IsValid}}"EnableIPv6": true, "IPv6Network": "{{.PodCIDRv6}}", {{end}}"Backend": {"Type": "vxlan"}}'
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: flannel, namespace: kube-system}
spec:
  selector:
    matchLabels: {k8s-app: flannel}
  template:
    metadata:
      labels: {k8s-app: flannel}
    spec:
      serviceAccountName: flannel
      priorityClassName: system-node-critical
      hostNetwork: true
      tolerations: [{operator: Exists}]
      terminationGracePeriodSeconds: 1
      containers:
        - name: flanneld
          image: "{{index .Images 0}}"
          args:
            - --kube-subnet-mgr
            - --iface=$(NODE_IP)
            - --ip-masq=false
            - --iptables-forward-rules=false
            - --healthz-ip=127.0.0.1
            - --healthz-port=10266
          env:
            - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            - {name: NODE_IP, valueFrom: {fieldRef: {fieldPath: status.hostIP}}}
          securityContext:
            capabilities: {add: [NET_ADMIN]}
          startupProbe: {httpGet: {host: 127.0.0.1, port: 10266, path: /healthz}, periodSeconds: 1, failureThreshold: 600}
          volumeMounts: [{name: config, mountPath: /etc/kube-flannel}]
      volumes: [{name: config, configMap: {name: flannel}}]
