#!/bin/bash
# Stands between kube-router and nft, to mend four things in the rules:
# - a rule whose ipBlocks overlap would be refused, and its pods cut off;
# - ping would pass a policy that denies everything;
# - logging needs a kernel module that some hosts lack;
# - a new pod would be let go a moment before its rules are in force.
PATH=${PATH#/scripts:}
[[ $* = *"-f -"* ]] || exec nft "$@"
rules=$(sed -e 's/flags interval ;/& auto-merge ;/' -e '/ type echo-request counter accept/d' -e '/ packets log group 100 /d')
if [[ $rules =~ "flush set "(ip6?)" "[a-z0-9-]+" kube-router-local-pods" ]]; then
	echo "$rules" >"/dev/shm/pods-${BASH_REMATCH[1]}"
	exit
elif [[ $rules =~ "flush chain "(ip6?)" "[a-z0-9-]+" KUBE-ROUTER-FORWARD" && -e /dev/shm/pods-${BASH_REMATCH[1]} ]]; then
	rules+=$'\n'$(<"/dev/shm/pods-${BASH_REMATCH[1]}")
fi
exec nft "$@" <<<"$rules"
