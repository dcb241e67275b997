# Prints etcd's database and its write-ahead log, compressed. A member that never ran has neither.
shopt -s nullglob
for file in /var/lib/etcd/member/snap/d[b] /var/lib/etcd/member/wal/*.wal; do
	# etcd may remove its oldest log at any moment.
	cat "$file" || [ ! -e "$file" ]
done | gzip --fast
