# The archive's one member is called "item". Arguments: the target, and the name to use inside a folder.
target=$1
if [[ -d $target || $target = */ ]]; then target=${target%/}/$2; fi
mkdir -p -- "$(dirname -- "$target")"
work=$(mktemp -d -- "$(dirname -- "$target")/.devk-XXXXXX")
trap 'rm -rf -- "$work"' EXIT
tar -x -C "$work" --no-same-owner
if [[ -d $work/item && -d $target ]]; then cp -a -- "$work/item/." "$target"; else mv -T -- "$work/item" "$target"; fi
