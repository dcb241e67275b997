.PHONY: test-hosts

# Computers unlike the lab's own. HOSTS picks some, as in HOSTS=Laptop/rootless_podman. One guest is emulated at a time.
test-hosts: export DEVK_LAB_DOCKER := current
test-hosts: export DEVK_LAB_LAPTOP := yes
test-hosts: prepare
	$(LAB) run scripts/go-test -count=1 -timeout=4h -tags=integration,computers -run='^TestComputer$(HOSTS)' ./test/integration
