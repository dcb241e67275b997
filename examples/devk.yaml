# Three nodes in containers: devk start --config examples/devk.yaml
name: shop
kubernetesVersion: 1.37
certificateNames: [api.shop.example]

x-worker: &worker
  roles: [worker]
  kubelet:
    args: {max-pods: 50}

nodes:
  - name: shop-main
    roles: [control-plane, etcd]
  - <<: *worker
    name: shop-web
    labels: {tier: web}
  - <<: *worker
    name: shop-db
    labels: {tier: db}
    taints: ["dedicated=db:NoSchedule"]
