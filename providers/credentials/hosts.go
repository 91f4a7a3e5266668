package credentials

import (
	"regexp"
	"slices"
	"strings"

	"example.com/queue-metrics-adapter/providers/fault"
)

var hostName = regexp.MustCompile(`^[A-Za-z0-9_-]+(\.[A-Za-z0-9_-]+)*\.?$`)

// The lists name each service's own domain, in the public, US Government and China clouds. Wider
// ones, such as chinacloudapi.cn, also hold machines that anyone can rent.

func serviceDomains() []string {
	return append(vaultDomains(),
		"*.servicebus.windows.net", "*.servicebus.usgovcloudapi.net", "*.servicebus.chinacloudapi.cn",
		"*.queue.core.windows.net", "*.queue.storage.azure.net", "*.queue.core.usgovcloudapi.net", "*.queue.core.chinacloudapi.cn",
		"*.redis.cache.windows.net", "*.redis.azure.net", "*.redisenterprise.cache.azure.net",
		"*.redis.cache.usgovcloudapi.net", "*.redis.cache.chinacloudapi.cn",
	)
}

func vaultDomains() []string {
	return []string{"*.vault.azure.net", "*.vault.usgovcloudapi.net", "*.vault.azure.cn"}
}

// authorityDomains includes the regional endpoints, which AZURE_REGIONAL_AUTHORITY_NAME selects.
func authorityDomains() []string {
	return []string{
		"login.microsoftonline.com", "login.microsoft.com", "*.login.microsoft.com",
		"login.microsoftonline.us", "*.login.microsoftonline.us",
		"login.chinacloudapi.cn", "*.login.chinacloudapi.cn", "login.partner.microsoftonline.cn",
	}
}

// trusts reports whether host is among Azure's given domains or the operator's own.
func (s *Store) trusts(host string, azure []string) bool {
	matches := func(pattern string) bool {
		pattern = canonicalHost(strings.TrimSpace(pattern))
		if domain, ok := strings.CutPrefix(strings.TrimPrefix(pattern, "*"), "."); ok {
			// Anything but a bare name, such as "evil.example/.vault.azure.net", only seems to end so.
			return hostName.MatchString(host) && strings.HasSuffix(canonicalHost(host), "."+domain)
		}
		return pattern != "" && canonicalHost(host) == pattern
	}
	return slices.ContainsFunc(azure, matches) || slices.ContainsFunc(s.options.TrustedHosts, matches)
}

// canonicalHost folds only ASCII, since some other letters fold to ASCII ones.
func canonicalHost(host string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r - 'A' + 'a'
		}
		return r
	}, strings.TrimSuffix(host, "."))
}

func untrusted(identity IdentityRef, host string) *fault.Error {
	return fault.New(fault.InvalidConfig, "host %q is not one of Azure's for this purpose, so it gets no credential of %s", host, identity).
		WithFix("Correct the host or, if it is yours, add it, with no scheme or port, to the adapter's --trusted-hosts.")
}
