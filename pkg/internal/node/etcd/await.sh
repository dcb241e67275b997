# Waits up to $patience seconds for etcd's port. Each try from outside the node would cost twenty times as much.
until (: </dev/tcp/127.0.0.1/2379) 2>/dev/null || ((SECONDS >= patience)); do sleep 0.1; done
