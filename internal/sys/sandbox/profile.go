package sandbox

import (
	"fmt"
	"slices"
)

// profileArguments are the policy as options of macOS's sandbox-exec. Paths are
// parameters, so none is ever read as a part of the profile.
func (p Policy) profileArguments() (arguments []string) {
	profile := `(version 1)
(deny default)
(allow process-exec process-fork sysctl-read file-read-metadata)
(allow signal process-info* (target same-sandbox))
(allow file-read-data (literal "/"))
(allow file-read* file-write-data (subpath "/dev/fd"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
`
	for i, path := range slices.Concat(p.Read, p.Write) {
		rights := "file-read* file-map-executable"
		if i >= len(p.Read) {
			rights += " file-write*"
		}
		profile += fmt.Sprintf("(allow %s (subpath (param \"P%d\")))\n", rights, i)
		arguments = append(arguments, "-D", fmt.Sprintf("P%d=%s", i, path))
	}
	if p.Network {
		profile += `(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow network-bind network-inbound (local ip))
(allow system-socket)
(allow mach-lookup (global-name "com.apple.trustd.agent") (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.SystemConfiguration.DNSConfiguration"))
`
	}
	return append(arguments, "-p", profile)
}
