# Prints those of ${folders[@]}, and of the addons' own folders, that have a file in them.
shopt -s nullglob
for folder in "${folders[@]}" /var/lib/devk/volumes/* /var/lib/devk/registry; do
	[ ! -e "$folder" ] || [ -z "$(find -H "$folder" -type f -print -quit)" ] || echo "$folder"
done
