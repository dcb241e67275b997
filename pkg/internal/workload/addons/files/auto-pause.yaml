# After a sleep, the timers of the kubelet and of the controller manager all go off at once. Either may find the node's last sign
# of life too old before the other has given a new one, and the node's pods would leave their Services. Both try again at once.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: devk-auto-pause}
spec:
  failurePolicy: Ignore
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [nodes/status]}]
  matchConditions:
    - name: waking
      expression: "'devk/asleep' in oldObject.metadata.?annotations.orValue({})"
  validations:
    - message: The node has just woken up, and keeps its condition Ready for a few seconds.
      expression: >-
        object.status.conditions.exists(c, c.type == 'Ready' && c.status == 'True') ||
        !oldObject.status.conditions.exists(c, c.type == 'Ready' && c.status == 'True')
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: devk-auto-pause}
spec: {policyName: devk-auto-pause, validationActions: [Deny]}
