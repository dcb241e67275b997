#!/bin/bash
# Stands between kube-router and nft, to mend these things in the rules:
# - a rule whose ipBlocks overlap would be refused, and its pods cut off;
# - ping would pass a policy that denies everything;
# - logging needs a kernel module that some hosts lack;
# - between two pods of one policy, a rule for ingress would also allow egress, and the reverse.
#   So a bit of the mark says whose turn it is: the sender's or the receiver's;
# - a new pod would be let go a moment before its rules are in force.
PATH=${PATH#/scripts:}
[[ $* = *"-f -"* ]] || exec nft "$@"
rules=$(sed -E '
	s/flags interval ;/& auto-merge ;/
	/ type echo-request counter accept/d
	/ packets log group 100 /d
	s/^(add rule .*) fib saddr type local (ip6?) daddr ([^ ]+) .*/&\n\1 \2 saddr \3 meta mark set meta mark or 0x1000000/
	/ ingress (pods|any|cidr)( np)?"$/s/ counter / meta mark and 0x1000000 == 0&/
	/ egress (pods|any|cidr)( np)?"$/s/ counter / meta mark and 0x1000000 != 0&/
	s/ meta mark and 0xfffeffff / meta mark and 0xfefeffff /
')
if [[ $rules =~ "flush set "(ip6?)" "[a-z0-9-]+" kube-router-local-pods" ]]; then
	echo "$rules" >"/dev/shm/pods-${BASH_REMATCH[1]}"
	exit
elif [[ $rules =~ "flush chain "(ip6?)" "[a-z0-9-]+" KUBE-ROUTER-FORWARD" && -e /dev/shm/pods-${BASH_REMATCH[1]} ]]; then
	rules+=$'\n'$(<"/dev/shm/pods-${BASH_REMATCH[1]}")
fi
exec nft "$@" <<<"$rules"
