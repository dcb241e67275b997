# The addons ingress and gateway share these objects, since only one server can have the node's ports 80 and 443.
apiVersion: v1
kind: Namespace
metadata:
  name: traefik
  labels: {pod-security.kubernetes.io/enforce: privileged}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: traefik, namespace: traefik}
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
      securityContext:
        runAsUser: 65534
        # A Gateway's listener has to name the very port that Traefik listens on.
        sysctls: [{name: net.ipv4.ip_unprivileged_port_start, value: "0"}]
      containers:
        - name: traefik
          image: "{{index .Images 0}}"
          command:
            - traefik
            - --global.checknewversion=false
            - --entrypoints.web.address=:80
            - --entrypoints.websecure.address=:443
            - --entrypoints.websecure.http.tls=true
            - --entrypoints.traefik.address=:10254
            - --ping
            - --providers.providersthrottleduration=100ms
            {{- if .Ingress}}
            - --providers.kubernetesingress.labelselector={{.UnguardedLabel}}
            - --providers.kubernetesingress.ingressendpoint.ip={{.NodeIP}}
            - --providers.kubernetesingressnginx.ingressclass=devk-nginx
            - --providers.kubernetesingressnginx.controllerclass=devk/nginx
            - --providers.kubernetesingressnginx.httpentrypoint=web
            - --providers.kubernetesingressnginx.httpsentrypoint=websecure
            {{- end}}
            {{- if .Gateway}}
            - --providers.kubernetesgateway.statusaddress.ip={{.NodeIP}}
            {{- end}}
          # With a hostIP, these leave ports 80 and 443 of LoadBalancer addresses alone.
          ports:
            - {containerPort: 80, hostPort: 80, hostIP: "{{.NodeIP}}"}
            - {containerPort: 443, hostPort: 443, hostIP: "{{.NodeIP}}"}
---
# This one is for `devk tunnel`.
apiVersion: v1
kind: Service
metadata: {name: traefik, namespace: traefik}
spec:
  type: LoadBalancer
  selector: {app: traefik}
  ports: [{name: http, port: 80, targetPort: 80}, {name: https, port: 443, targetPort: 443}]
---
apiVersion: v1
kind: Service
metadata: {name: traefik-health, namespace: traefik}
spec:
  selector: {app: traefik}
  ports: [{port: 8080, targetPort: 10254}]
