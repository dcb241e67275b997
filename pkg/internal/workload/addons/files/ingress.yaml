apiVersion: v1
kind: Namespace
metadata:
  name: traefik
  labels: {pod-security.kubernetes.io/enforce: privileged}
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata:
  name: traefik
  annotations: {ingressclass.kubernetes.io/is-default-class: "true"}
spec: {controller: traefik.io/ingress-controller}
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: devk-nginx}
spec: {controller: devk/nginx}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: traefik, namespace: traefik}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "devk:ingress"}
rules:
  - {apiGroups: [""], resources: [configmaps, namespaces, nodes, secrets, services], verbs: [get, list, watch]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [get, list, watch]}
  - {apiGroups: [networking.k8s.io], resources: [ingressclasses, ingresses], verbs: [get, list, watch]}
  - {apiGroups: [networking.k8s.io], resources: [ingresses/status], verbs: [update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "devk:ingress"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "devk:ingress"}
subjects: [{kind: ServiceAccount, name: traefik, namespace: traefik}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: traefik, namespace: traefik}
spec:
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: traefik}
  template:
    metadata:
      labels: {app: traefik}
    spec:
      serviceAccountName: traefik
      nodeSelector: {kubernetes.io/hostname: "{{.Node}}"}
      tolerations: [{key: node-role.kubernetes.io/control-plane, effect: NoSchedule}]
      enableServiceLinks: false
      terminationGracePeriodSeconds: 1
      securityContext: {runAsUser: 65534}
      containers:
        - name: traefik
          image: "{{index .Images 0}}"
          command:
            - traefik
            - --global.checknewversion=false
            - --entrypoints.web.address=:8000
            - --entrypoints.websecure.address=:8443
            - --entrypoints.websecure.http.tls=true
            - --entrypoints.traefik.address=:8080
            - --ping
            - --providers.providersthrottleduration=100ms
            - --providers.kubernetesingress.labelselector={{.UnguardedLabel}}
            - --providers.kubernetesingress.ingressendpoint.ip={{.NodeIP}}
            - --providers.kubernetesingressnginx.ingressclass=devk-nginx
            - --providers.kubernetesingressnginx.controllerclass=devk/nginx
            - --providers.kubernetesingressnginx.httpentrypoint=web
            - --providers.kubernetesingressnginx.httpsentrypoint=websecure
          # With a hostIP, these leave ports 80 and 443 of LoadBalancer addresses alone.
          ports:
            - {containerPort: 8000, hostPort: 80, hostIP: "{{.NodeIP}}"}
            - {containerPort: 8443, hostPort: 443, hostIP: "{{.NodeIP}}"}
---
# This one is for `devk tunnel`.
apiVersion: v1
kind: Service
metadata: {name: traefik, namespace: traefik}
spec:
  type: LoadBalancer
  selector: {app: traefik}
  ports: [{name: http, port: 80, targetPort: 8000}, {name: https, port: 443, targetPort: 8443}]
---
apiVersion: v1
kind: Service
metadata: {name: traefik-health, namespace: traefik}
spec:
  selector: {app: traefik}
  ports: [{port: 8080}]
---
# An Ingress that gains a guard loses its label in the same write, so Traefik never sees the two together.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata: {name: devk-ingress-guards}
spec:
  reinvocationPolicy: IfNeeded
  matchConstraints:
    resourceRules: [{apiGroups: [networking.k8s.io], apiVersions: [v1], resources: [ingresses], operations: [CREATE, UPDATE]}]
  matchConditions:
    - name: labelled
      expression: has(object.metadata.labels) && "{{.UnguardedLabel}}" in object.metadata.labels
    - name: guarded
      expression: >-
        has(object.metadata.annotations) &&
        object.metadata.annotations.exists(key, key.matches("^nginx.ingress.kubernetes.io/({{.Guards}})$"))
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: '[JSONPatch{op: "remove", path: "/metadata/labels/" + jsonpatch.escapeKey("{{.UnguardedLabel}}")}]'
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata: {name: devk-ingress-guards}
spec: {policyName: devk-ingress-guards}
