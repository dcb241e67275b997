# Each program must run and be of the right minor version before any is replaced.
programs=$(dirname "$(type -P kubeadm)") stage=$built/new
rm -rf $stage && mkdir -p $stage && cd $stage
tar -x
for program in *; do
	case $program in
	kubeadm) version=$(./kubeadm version --output short) ;;
	kubectl) version=$(./kubectl version --client) ;;
	*) version=$("./$program" --version) ;;
	esac
	[[ $version = *"v$1."* ]] || { echo "$program is not of Kubernetes $1: $version" >&2; exit 1; }
done
for program in *; do
	case $program in
	kube-*) mv "$program" .. ;;
	*) mv "$program" "$programs/.$program" && mv "$programs/.$program" "$programs/$program" ;;
	esac
done
rmdir $stage
