# This joins its input and output to a TCP address, and passes on each side's
# end.
use IO::Socket::INET;
my $peer = IO::Socket::INET->new(PeerAddr => $ARGV[0], PeerPort => $ARGV[1], Timeout => 10) or die "$@\n";
sub copy { my ($from, $to) = @_; $to->autoflush; while (sysread $from, my $data, 65536) { print $to $data or last } }
my $child = fork // die "fork: $!\n";
if (!$child) { copy(\*STDIN, $peer); shutdown $peer, 1; exit }
copy($peer, \*STDOUT);
kill 'TERM', $child;
