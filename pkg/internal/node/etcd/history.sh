# Prints etcd's database and its write-ahead log, compressed. A member that never ran has neither.
shopt -s nullglob

# etcd reserves 80 MB and leaves most of it zero. Compressing those zeros would take longer than all the rest of a report.
used_part() {
	local size used=$((1 << 20))
	size=$(stat --format=%s "$1") || return
	while ((used < size)) && ! cmp -s -i "$used:0" -n $((size - used)) "$1" /dev/zero; do
		used=$((used * 2))
	done
	if ((used < size)); then head -c "$used" "$1"; else cat "$1"; fi
}

for file in "$member"/snap/d[b] "$member"/wal/*.wal; do
	# etcd may remove its oldest log at any moment.
	used_part "$file" || [ ! -e "$file" ]
done | gzip --fast
