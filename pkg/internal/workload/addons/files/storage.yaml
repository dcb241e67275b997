apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: standard
  annotations: {storageclass.kubernetes.io/is-default-class: "true"}
provisioner: rancher.io/local-path
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: v1
kind: Namespace
metadata:
  name: local-path-storage
  labels: {pod-security.kubernetes.io/enforce: privileged}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: provisioner, namespace: local-path-storage}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "devk:storage"}
rules:
  - {apiGroups: [""], resources: [persistentvolumes], verbs: ["*"]}
  - {apiGroups: [""], resources: [configmaps, nodes, persistentvolumeclaims, pods, pods/log], verbs: [get, list, watch]}
  - {apiGroups: [storage.k8s.io], resources: [storageclasses], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "devk:storage"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "devk:storage"}
subjects: [{kind: ServiceAccount, name: provisioner, namespace: local-path-storage}]
---
# The provisioner runs its helper pods in its own namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: provisioner, namespace: local-path-storage}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:aggregate-to-edit"}
subjects: [{kind: ServiceAccount, name: provisioner, namespace: local-path-storage}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: local-path-config, namespace: local-path-storage}
data:
  config.json: '{"nodePathMap": [{"node": "DEFAULT_PATH_FOR_NON_LISTED_NODES", "paths": ["/var/lib/devk/volumes"]}]}'
  setup: mkdir -p -m 777 "${VOL_DIR:?}"
  # What is mounted in a volume's folder is not the claim's, so such a folder stays.
  teardown: |
    ! grep -F -e " ${VOL_DIR:?} " -e " $VOL_DIR/" /proc/mounts && rm -rf "$VOL_DIR"
  helperPod.yaml: |
    apiVersion: v1
    kind: Pod
    metadata: {name: helper}
    spec:
      containers: [{name: helper, image: "{{index .Images 1}}", imagePullPolicy: IfNotPresent}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: local-path-provisioner, namespace: local-path-storage}
spec:
  selector:
    matchLabels: {app: local-path-provisioner}
  template:
    metadata:
      labels: {app: local-path-provisioner}
    spec:
      serviceAccountName: provisioner
      terminationGracePeriodSeconds: 1
      containers:
        - name: provisioner
          image: "{{index .Images 0}}"
          command: [local-path-provisioner, start, --service-account-name=provisioner, "--helper-image={{index .Images 1}}"]
