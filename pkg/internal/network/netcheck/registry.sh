# Looks up $lookup, then fetches https://$registry/v2/, with curl's settings in
# $curl_config. Prints one line for each, as soon as it is known.
if [ -n "$lookup" ] && ! timeout 8 getent ahosts "$lookup" >/dev/null; then
	echo "lookup failed"
	exit 0
fi
echo "lookup ok"
curl --disable --silent --max-time 8 --output /dev/null --config - \
	--write-out 'fetch %{exitcode} %{http_connect} %{errormsg}\n' "https://$registry/v2/" <<<"$curl_config" || true
