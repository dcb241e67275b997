apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: devk-keep-nodes-ready
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [UPDATE]
        resources: [nodes/status]
  validations:
    - expression: object.status.conditions.all(c, c.type != 'Ready' || c.status == 'True')
      message: the cluster was only frozen
