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
