# This would be a token that never expires.
- {kind: Secret, name: headlamp-admin, drop: true}
- kind: Deployment
  name: headlamp
  patch:
    - {op: add, path: /spec/template/spec/serviceAccountName, value: headlamp}
    # On the first node, the user's token crosses no network on its way to Headlamp.
    - {op: replace, path: /spec/template/spec/nodeSelector, value: {kubernetes.io/hostname: "{{.Node}}"}}
    - {op: add, path: /spec/template/spec/tolerations, value: [{key: node-role.kubernetes.io/control-plane, effect: NoSchedule}]}
    - {op: add, path: /spec/template/spec/terminationGracePeriodSeconds, value: 1}
    - {op: add, path: /spec/template/spec/enableServiceLinks, value: false}
    - {op: replace, path: /spec/template/spec/containers/0/image, value: "{{index .Images 0}}"}
    - {op: add, path: /spec/template/spec/containers/0/args/-, value: -in-cluster-context-name=main}
    # The variables send traces to a collector that the cluster lacks.
    - {op: remove, path: /spec/template/spec/containers/0/env}
    - {op: remove, path: /spec/template/spec/containers/0/readinessProbe/initialDelaySeconds}
    - {op: add, path: /spec/template/spec/containers/0/startupProbe, value: {tcpSocket: {port: 4466}, periodSeconds: 1, failureThreshold: 600}}
