package virtualbox

import (
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"devk/pkg/driver"
)

// inaccessible is what showvminfo calls a machine whose settings file is gone, in any language.
const inaccessible = "<inaccessible>"

// majorVersion reads 7.0.20r163906.
func majorVersion(output string) int {
	major, _, _ := strings.Cut(output[strings.LastIndex(output, "\n")+1:], ".")
	number, _ := strconv.Atoi(major)
	return number
}

// parseMachines reads `list vms`, and returns names by UUID.
func parseMachines(output string) map[uuid.UUID]string {
	machines := map[uuid.UUID]string{}
	for _, match := range regexp.MustCompile(`(?m)^"(.*)" \{([0-9a-f-]{36})\}\r?$`).FindAllStringSubmatch(output, -1) {
		if id, err := uuid.Parse(match[2]); err == nil {
			machines[id] = match[1]
		}
	}
	return machines
}

// info is the output of `showvminfo --machinereadable`.
type info map[string]string

func parseInfo(output string) info {
	values := info{}
	for line := range strings.Lines(output) {
		if key, value, ok := strings.Cut(strings.TrimSpace(line), "="); ok {
			values[strings.Trim(key, `"`)] = strings.Trim(value, `"`)
		}
	}
	return values
}

func (i info) state() driver.State {
	switch i["VMState"] {
	case "":
		return driver.Missing
	case "poweroff", "aborted", "saved", "aborted-saved", "teleported":
		return driver.Stopped
	case "paused", "gurumeditation":
		return driver.Paused
	}
	return driver.Running
}

func (i info) saved() bool { return strings.HasSuffix(i["VMState"], "saved") }

// rules returns the names of the NAT's port forwards, and their host ports.
func (i info) rules() (names []string, ports []driver.Port) {
	for {
		fields := strings.Split(i["Forwarding("+strconv.Itoa(len(names))+")"], ",")
		if len(fields) != 6 {
			return names, ports
		}
		number, _ := strconv.ParseUint(fields[3], 10, 16)
		names, ports = append(names, fields[0]), append(ports, driver.Port{HostPort: uint16(number)})
	}
}

// valueOf returns what follows a line's label. Labels are translated, on some systems whatever LC_ALL says.
func valueOf(line string) string {
	_, value, _ := strings.Cut(line, ":")
	return strings.TrimSpace(value)
}

// parseNetworks reads `list hostonlyifs` or `list hostonlynets`, and returns networks by name.
// Each has a name and a GUID, and then an address and a mask. One with no address has an invalid subnet.
func parseNetworks(output string) map[string]network {
	networks := map[string]network{}
	var current network
	var previous string
	var address netip.Addr
	var bits int
	for line := range strings.Lines(output) {
		value := valueOf(line)
		switch ip, _ := netip.ParseAddr(value); {
		case len(value) == len(uuid.Nil.String()) && uuid.Validate(value) == nil:
			current, address, bits = network{name: previous, guid: value}, netip.Addr{}, -1
		case !ip.Is4() || ip.IsUnspecified():
		case strings.HasPrefix(value, "255."):
			bits, _ = net.IPMask(ip.AsSlice()).Size()
		case !address.IsValid():
			address = ip
		}
		if previous = value; current.name != "" {
			current.subnet = netip.PrefixFrom(address, bits).Masked()
			networks[current.name] = current
		}
	}
	return networks
}

// parseRanges reads networks.conf, in which a line that counts begins with a star.
func parseRanges(text string) []netip.Prefix {
	var ranges []netip.Prefix
	for line := range strings.Lines(text) {
		list, ok := strings.CutPrefix(strings.TrimSpace(line), "*")
		for field := range strings.FieldsSeq(list) {
			if allowed, err := netip.ParsePrefix(field); ok && err == nil {
				ranges = append(ranges, allowed)
			}
		}
	}
	return ranges
}
