# Functions that tell the cluster's firewall rules from the host's, and remove them.

# kube-proxy chooses its back end of iptables by itself.
iptables_programs() {
	local family
	for family in iptables ip6tables; do
		type -P $family-nft || type -P $family || true
		type -P $family-legacy || true
	done
}

# Lists the tables and chains of nftables, each with the number of rules and other things in it.
nft_parts() {
	nft list ruleset 2>/dev/null | awk '
		/^table / { table = $2 " " $3; size["table " table] += 0; next }
		/^\tchain / { chain = "chain " table " " $2; size[chain] += 0; next }
		/^\t?}/ { chain = ""; next }
		/^\t/ && !/^\t\ttype .* policy accept;$/ { size["table " table]++; if (chain) size[chain]++ }
		END { for (part in size) print size[part], part }' | sort -k 2
}

firewall_parts() {
	local program
	nft_parts | cut -d ' ' -f 2-
	for program in $(iptables_programs); do
		{ "$program-save" 2>/dev/null || true; } | awk -v program="$program" '/^\*/ { table = $1 } /^:/ { print program, table, $1 }'
	done
}

# Removes Kubernetes' chains and the jumps to them. No other rule is written again.
clean_iptables() {
	{ "$1-save" 2>/dev/null || true; } | awk -v program="$1" '
		NR == FNR { before[$0]; next }
		/^\*/ { table = $1; jumps = flush = drop = ""; split("", ours) }
		/^:(KUBE-|CNI-HOSTPORT-|CNI-DN-|FLANNEL-)/ && !((program " " table " " $1) in before) {
			name = substr($1, 2); ours[name]; flush = flush "-F " name "\n"; drop = drop "-X " name "\n"
		}
		/^-A / && !($2 in ours) && $(NF - 1) ~ /^-[jg]$/ && ($NF in ours) { jumps = jumps "-D" substr($0, 3) "\n" }
		/^COMMIT/ && drop { printf "%s\n%s%s%sCOMMIT\n", table, jumps, flush, drop }' $state/before - | "$1-restore" --wait --noflush
}

clean_firewall() {
	local program size kind name
	local ours='^table [a-z6]+ (devk.*|kube-proxy|kube-network-policies|kube-router-filter-ipv[46]|cni_hostport)$'
	local emptied='^0 [a-z]+ ip6? (filter|nat|mangle|raw)( (INPUT|OUTPUT|FORWARD|PREROUTING|POSTROUTING))?$'
	for program in $(iptables_programs); do
		[[ $("$program-save" 2>/dev/null) != *:[KCF]* ]] || clean_iptables "$program"
	done
	# iptables leaves behind the tables and hooks that it made for those chains.
	while read -r size kind name; do
		is_new "$kind" "$name" || continue
		[[ "$kind $name" =~ $ours || "$size $kind $name" =~ $emptied ]] || continue
		# shellcheck disable=SC2086 # A name is several words.
		nft delete "$kind" $name
	done < <(nft_parts)
}
