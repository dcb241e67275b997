lock
mkdir -p ${at_boot%/*}
[ -L $at_boot ] || ln -s ../devk.target $at_boot
rm -f $state/halted
systemctl start devk.target
