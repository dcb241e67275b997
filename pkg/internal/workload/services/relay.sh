# Joins its input and output to the TCP address $1:$2. Only Perl can pass on the end of each side alone.
! type -P perl >/dev/null || ! perl -MIO::Socket::INET -e 1 2>/dev/null || exec perl -e "$3" "$1" "$2"
exec 3<>"/dev/tcp/$1/$2"
# Here, the answer gets a few seconds once the client has ended its side.
cat <&3 &
answer=$!
{ cat >&3; sleep 5; kill $answer; } <&0 >/dev/null 2>&1 &
wait $answer || true
kill $! 2>/dev/null || true
