source=$(realpath -e -- "$1")
tar -c --hard-dereference -C "$(dirname -- "$source")" -- "./$(basename -- "$source")"
