apiVersion: v1
kind: ServiceAccount
metadata: {name: network-policy, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "devk:network-policy"}
rules:
  - {apiGroups: [""], resources: [namespaces, pods], verbs: [list, watch]}
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "devk:network-policy"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "devk:network-policy"}
subjects: [{kind: ServiceAccount, name: network-policy, namespace: kube-system}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: network-policy, namespace: kube-system}
spec:
  selector:
    matchLabels: {k8s-app: network-policy}
  template:
    metadata:
      labels: {k8s-app: network-policy}
    spec:
      serviceAccountName: network-policy
      priorityClassName: system-node-critical
      hostNetwork: true
      tolerations: [{operator: Exists}]
      terminationGracePeriodSeconds: 1
      containers:
        - name: network-policy
          image: "{{index .Images 0}}"
          command:
            - netpol
            - --hostname-override=$(NODE_NAME)
            - --metrics-bind-address=127.0.0.1:10267
            # Its rules outlive it, and would cut pods off once the addon is disabled.
            - --fail-open
          env: [{name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]
          securityContext:
            capabilities: {add: [NET_ADMIN]}
          startupProbe: {tcpSocket: {host: 127.0.0.1, port: 10267}, periodSeconds: 1, failureThreshold: 600}
          # containerd tells it a new pod's address before the pod can send anything.
          volumeMounts: [{name: nri, mountPath: /var/run/nri}]
      volumes: [{name: nri, hostPath: {path: /run/nri, type: DirectoryOrCreate}}]
