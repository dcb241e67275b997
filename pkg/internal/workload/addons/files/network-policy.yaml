apiVersion: v1
kind: ServiceAccount
metadata: {name: network-policy, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "devk:network-policy"}
rules:
  # The published kube-router also reads Services and EndpointSlices, whatever it is asked to do.
  - {apiGroups: [""], resources: [namespaces, nodes, pods, services], verbs: [get, list, watch]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch]}
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [list, watch]}
  - {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "devk:network-policy"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "devk:network-policy"}
subjects: [{kind: ServiceAccount, name: network-policy, namespace: kube-system}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: network-policy, namespace: kube-system}
data:
  run: {{.QuotedFile "network-policy.sh"}}
  nft: {{.QuotedFile "network-policy-nft.sh"}}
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
            - /scripts/run
            - --run-router=false
            - --run-service-proxy=false
            - --enable-cni=false
            - --use-nftables-for-netpol
            - --health-port=0
            - --enable-ipv6={{.PodCIDRv6.IsValid}}
            {{- range .ServiceRanges}}
            - --service-cluster-ip-range={{.}}
            {{- end}}
          env:
            - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            - {name: HELD_RANGES, value: "{{if not .ForeignCNI}}{{.PodCIDR}}{{if .PodCIDRv6.IsValid}} {{.PodCIDRv6}}{{end}}{{end}}"}
          securityContext:
            capabilities: {add: [NET_ADMIN]}
          startupProbe: {exec: {command: [bash, -c, "[ -e /dev/shm/ready ]"]}, periodSeconds: 1, timeoutSeconds: 30, failureThreshold: 600}
          volumeMounts: [{name: scripts, mountPath: /scripts}, {name: state, mountPath: /state}]
      volumes:
        - {name: scripts, configMap: {name: network-policy, defaultMode: 0555}}
        - {name: state, hostPath: {path: /var/lib/devk/firewall, type: DirectoryOrCreate}}
