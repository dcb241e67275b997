name: action
on: workflow_dispatch
permissions:
  contents: read
jobs:
  cluster:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: ./
        with:
          args: --nodes=2
          run: kubectl get nodes
