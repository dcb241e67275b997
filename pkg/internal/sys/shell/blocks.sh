# with_block NAME [BLOCK] copies its input, with the content of the file BLOCK in place of the lines from "# BEGIN NAME" to "# END NAME",
# or at the end if there are none. If the last of those lines has been lost, what follows the first may be anybody's, and stays.
with_block() {
	LC_ALL=C awk -v name="$1" -v block="${2:-/dev/null}" '
		function place(line) { if (!placed++) while ((getline line <block) > 0) print line }
		index($0, "# BEGIN " name) == 1 { printf "%s", held; held = ""; inside = 1; place(); next }
		index($0, "# END " name) == 1 { held = ""; inside = 0; next }
		inside { held = held $0 "\n"; next }
		{ print }
		END { printf "%s", held; place() }'
}
