- kind: DaemonSet
  name: calico-node
  patch:
    # Only the eBPF data plane needs this step, which mounts the root of the cgroups. Under a container, that may be the host's.
    - {op: test, path: /spec/template/spec/initContainers/2/name, value: ebpf-bootstrap}
    - {op: remove, path: /spec/template/spec/initContainers/2}
    # This step moves addresses over from an older network, and a new node has none.
    - {op: test, path: /spec/template/spec/initContainers/0/name, value: upgrade-ipam}
    - {op: remove, path: /spec/template/spec/initContainers/0}
    - {op: test, path: /spec/template/spec/containers/0/env/7/name, value: CALICO_IPV4POOL_VXLAN}
    # Packets with a pod's address would be dropped between some nodes of one subnet, as by Podman's firewall or a cloud's.
    - {op: replace, path: /spec/template/spec/containers/0/env/7/value, value: Always}
    - {op: add, path: /spec/template/spec/containers/0/env/-, value: {name: CALICO_IPV4POOL_CIDR, value: "{{.PodCIDR}}"}}
    # The first address on a node may be a LoadBalancer's, or that of a virtual machine's way out.
    - {op: add, path: /spec/template/spec/containers/0/env/-, value: {name: IP_AUTODETECTION_METHOD, value: kubernetes-internal-ip}}
    - {op: add, path: /spec/template/spec/containers/0/env/-, value: {name: FELIX_USAGEREPORTINGENABLED, value: "false"}}
    # The readiness probe asks only every ten seconds.
    - op: add
      path: /spec/template/spec/containers/0/startupProbe
      value: {httpGet: {host: localhost, port: 9099, path: /readiness}, periodSeconds: 1, failureThreshold: 600}
{{- if .PodCIDRv6.IsValid}}
    - {op: test, path: /spec/template/spec/containers/0/env/8/name, value: CALICO_IPV6POOL_VXLAN}
    - {op: replace, path: /spec/template/spec/containers/0/env/8/value, value: Always}
    - {op: test, path: /spec/template/spec/containers/0/env/14/name, value: FELIX_IPV6SUPPORT}
    - {op: replace, path: /spec/template/spec/containers/0/env/14/value, value: "true"}
    - {op: add, path: /spec/template/spec/containers/0/env/-, value: {name: IP6, value: autodetect}}
    - {op: add, path: /spec/template/spec/containers/0/env/-, value: {name: IP6_AUTODETECTION_METHOD, value: kubernetes-internal-ip}}
    - {op: add, path: /spec/template/spec/containers/0/env/-, value: {name: CALICO_IPV6POOL_CIDR, value: "{{.PodCIDRv6}}"}}
    - {op: add, path: /spec/template/spec/containers/0/env/-, value: {name: CALICO_IPV6POOL_NAT_OUTGOING, value: "true"}}
- kind: ConfigMap
  name: calico-config
  patch:
    - op: replace
      path: /data/cni_network_config
      value: |
        {"name": "k8s-pod-network", "cniVersion": "0.3.1", "plugins": [
          {"type": "calico", "datastore_type": "kubernetes", "nodename": "__KUBERNETES_NODE_NAME__", "mtu": __CNI_MTU__,
            "log_file_path": "/var/log/calico/cni/cni.log", "policy": {"type": "k8s"},
            "kubernetes": {"kubeconfig": "__KUBECONFIG_FILEPATH__"},
            "ipam": {"type": "calico-ipam", "assign_ipv4": "true", "assign_ipv6": "true"}},
          {"type": "portmap", "capabilities": {"portMappings": true}}
        ]}
{{- end}}
- kind: Deployment
  name: calico-kube-controllers
  patch:
    # The addresses of LoadBalancers are left to devk.
    - {op: test, path: /spec/template/spec/containers/0/env/0/name, value: ENABLED_CONTROLLERS}
    - {op: replace, path: /spec/template/spec/containers/0/env/0/value, value: node}
    - op: add
      path: /spec/template/spec/containers/0/startupProbe
      value: {exec: {command: [/usr/bin/check-status, -r]}, periodSeconds: 1, timeoutSeconds: 10, failureThreshold: 600}
