[ -e $state/owner ] || { echo; echo Unclaimed; exit 0; }
echo
if [ ! -e $state/installed ]; then echo Nonexistent; elif systemctl --quiet is-active devk.target; then echo Running; else echo Stopped; fi
cat $state/owner
