# Headlamp's own account may do nothing, since any pod can reach Headlamp.
apiVersion: v1
kind: ServiceAccount
metadata: {name: headlamp, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "devk:dashboard"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, name: devk-dashboard, namespace: kube-system}]
---
# No pod has this account. `devk dashboard` adds a token of it to its user's requests.
# It comes last, since that command takes it as the sign that the addon is there.
apiVersion: v1
kind: ServiceAccount
metadata: {name: devk-dashboard, namespace: kube-system}
automountServiceAccountToken: false
