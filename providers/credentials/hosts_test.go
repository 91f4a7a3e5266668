package credentials_test

import (
	"testing"

	"example.com/queue-metrics-adapter/providers/credentials"
	"example.com/queue-metrics-adapter/providers/fault"
	"example.com/queue-metrics-adapter/test/azuresim"
)

func TestTokensAreHandedOutOnlyForTrustedHosts(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		for _, host := range []string{
			"", "evil.example", "servicebus.windows.net", ".servicebus.windows.net", "evilservicebus.windows.net",
			busHost + ".evil.example", "evil.example/." + busHost, "evil.example#." + busHost, "evil.example?." + busHost,
			"evil.example\\." + busHost, "evil.example:443." + busHost, busHost + "\n", "x.redis.cache.windows.net..",
			"vm.cloudapp.chinacloudapi.cn", "vm.cloudapp.usgovcloudapi.net", "site.z1.web.core.windows.net", azuresim.PublicAuthority,
			"sub.bro\u212Aer.example", "bro\u212Aer.example", "sub.broker.example", "corp.example", "notcorp.example",
		} {
			_, err := w.lease.Token(w.ctx, pod(), host, busScope)
			wantFault(t, err, fault.InvalidConfig, "--trusted-hosts")
		}
		if n := w.entra.Count(); n != 0 {
			t.Errorf("%d requests to Entra ID", n)
		}
		for _, host := range []string{
			"Contoso.ServiceBus.Windows.NET", busHost + ".", "c.servicebus.usgovcloudapi.net", "c.servicebus.chinacloudapi.cn",
			"c.queue.core.windows.net", "c.redis.cache.windows.net", "c.westeurope.redis.azure.net",
			"broker.example", "a.b.corp.example", "127.0.0.1",
		} {
			if _, err := w.lease.Token(w.ctx, pod(), host, busScope); err != nil {
				t.Error(err)
			}
		}
	}, "Broker.example", " *.corp.example", "127.0.0.1", "", "*", ".")
}

func TestAnUntrustedAuthorityOrVaultGetsNoRequest(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		// A tenant of Azure can own a broker's host name, so that is no authority and no vault.
		for _, host := range []string{"login.evil.example", busHost} {
			authority := w.sim.Entra(host)
			wantFault(t, w.tokenError(workload(credentials.WorkloadIdentity{AuthorityHost: "https://" + host})), fault.InvalidConfig, host, "--trusted-hosts")
			wantFault(t, w.valueError(vaultRef("https://"+host, "password")), fault.InvalidConfig, host, "--trusted-hosts")
			if n := authority.Count(); n != 0 {
				t.Errorf("%s got %d requests", host, n)
			}
		}
	})
}

func TestAnAuthorityCannotSendTheAssertionElsewhere(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		elsewhere := w.sim.Entra("login.evil.example")
		w.entra.SetFault(azuresim.Fault{Body: `{"token_endpoint": "https://login.evil.example/t/oauth2/v2.0/token",
			"authorization_endpoint": "https://login.evil.example/t/oauth2/v2.0/authorize", "issuer": "https://login.microsoftonline.com/` + tenant + `/v2.0"}`})
		if err := w.tokenError(pod()); err == nil || elsewhere.Count() != 0 {
			t.Errorf("%d requests went elsewhere; error %v", elsewhere.Count(), err)
		}
	})
}
