cluster_name: Shop_Floor
kubernetes_version: v1.34.1-rancher1-1
ssh_key_path: /keys/all
ignore_docker_version: true
bastion_host: {address: 192.0.2.1, user: gate, port: ""}
nodes:
  - address: 192.0.2.11
    internal_address: 10.0.0.11
    port: "2222"
    user: ops
    role: [controlplane, etcd]
    hostname_override: first
    ssh_key: ""
  - address: 192.0.2.12
    user: ops
    role: [worker]
    labels: {spot: false}
    taints: [{key: dedicated, value: db, effect: NoSchedule}]
services:
  etcd: {snapshot: true, uid: 0}
  kube-api:
    service_cluster_ip_range: 10.50.0.0/16
    always_pull_images: true
    extra_args: {v: 2}
    extra_binds: ["/etc/audit:/etc/audit:ro,z"]
    audit_log: {enabled: true}
  kubelet:
    extra_env: [GOGC=70]
network: {plugin: calico, options: {}}
authentication: {strategy: x509, sans: [192.0.2.10, api.shop.test]}
ingress: {provider: none}
