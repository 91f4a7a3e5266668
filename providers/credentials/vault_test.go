package credentials_test

import (
	"strings"
	"testing"
	"time"

	"example.com/queue-metrics-adapter/providers/credentials"
	"example.com/queue-metrics-adapter/providers/fault"
	"example.com/queue-metrics-adapter/test/azuresim"
)

func TestSecretsOfAVaultShareATokenAndOutliveItsOutage(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		password := azuresim.NewSecret()
		w.vault.SetSecret("host", "cache")
		w.vault.SetSecret("password", password)
		w.wantValue(vaultRef("https://Contoso.vault.azure.net:443/", "host"), "cache")
		w.wantValue(vaultRef(vaultHost, "password"), password)
		if n := w.entra.Count(azuresim.Token); n != 1 {
			t.Errorf("%d token requests", n)
		}
		w.vault.SetFault(azuresim.Fault{Hang: true})
		w.entra.SetFault(azuresim.Fault{Gone: true})
		pass(3 * time.Hour)
		w.wantValue(vaultRef(vaultHost, "password"), password)

		w.vault.SetSecret("password", "new")
		w.vault.SetFault(azuresim.Fault{})
		w.entra.SetFault(azuresim.Fault{})
		pass(70 * time.Second)
		w.wantValue(vaultRef(vaultHost, "password"), "new")
	})
}

func TestOneIdentitysReadDoesNotAnswerForAnother(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.vault.SetSecret("password", "x")
		w.wantValue(vaultRef(vaultHost, "password"), "x")
		for want, app := range map[string]azuresim.App{
			"Key Vault Secrets User": {TenantID: tenant, ClientID: "no-role"},
			"the vault's tenant":     {TenantID: "other", ClientID: "foreign"},
		} {
			app.Federations = []azuresim.Federation{federation()}
			w.entra.SetApp(app)
			value := vaultRef(vaultHost, "password")
			value.KeyVault.Identity = workload(credentials.WorkloadIdentity{TenantID: app.TenantID, ClientID: app.ClientID})
			wantFault(t, w.valueError(value), fault.SecretUnavailable, want, app.ClientID)
		}
	})
}

func TestAVaultsFailuresAreExplained(t *testing.T) {
	for want, failure := range map[string]azuresim.Fault{
		"did not answer in time": {Hang: true},
		"busy or down":           {Status: 429},
		"can't be used":          {Garble: true},
		"firewall, or use":       {Status: 403, Body: `{"error": {"innererror": {"code": "ForbiddenByFirewall"}}}`},
		"Enable the secret":      {Status: 403, Body: `{"error": {"innererror": {"code": "SecretDisabled"}}}`},
	} {
		t.Run(want, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				w.vault.SetSecret("password", azuresim.NewSecret()+strings.Repeat(" ", 300))
				w.vault.SetFault(failure)
				wantFault(t, w.valueError(vaultRef(vaultHost, "password")), fault.SecretUnavailable, want, vaultHost, `"password"`)
			})
		})
	}
}

func TestAVaultPassesOnWhyItsIdentityHasNoToken(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.entra.SetApp(azuresim.App{TenantID: tenant, ClientID: client})
		wantFault(t, w.valueError(vaultRef(vaultHost, "a")), fault.IdentityRejected, "AADSTS70021")
		w.sim.Node().SetFault(azuresim.Fault{Hang: true})
		value := vaultRef(vaultHost, "b")
		value.KeyVault.Identity = managed(client)
		wantFault(t, w.valueError(value), fault.Unreachable, "managed identity endpoint", client)
	})
}

func TestAVaultThatRefusesItsTokenGetsANewOne(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		w.vault.SetSecret("password", "old")
		w.wantValue(vaultRef(vaultHost, "password"), "old")
		w.sim.RevokeTokens()
		w.vault.SetSecret("password", "new")
		pass(5*time.Minute + time.Second)
		w.wantValue(vaultRef(vaultHost, "password"), "new")
	})
}

func TestABadChallengeIsAnErrorAndGetsNoToken(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.vault.SetChallenge(`Bearer authorization="https://login.microsoftonline.com/t", resource="https://management.azure.com"`)
		wantFault(t, w.valueError(vaultRef(vaultHost, "a")), fault.SecretUnavailable, "challenge")

		w.lease.Release()
		w.lease = w.store.Lease()
		w.vault.SetChallenge(`Bearer authorization="https://login.microsoftonline.com", resource="https://vault.azure.net"`)
		wantFault(t, w.valueError(vaultRef(vaultHost, "b")), fault.BadReply, "panic", vaultHost)
		pass(time.Hour)
		if log := w.logged(); strings.Count(log, "Recovered from a panic") != 1 || !strings.Contains(log, "parseTenant") || w.entra.Count() != 0 {
			t.Errorf("%d requests to Entra ID; want one stack in the log:\n%.3000s", w.entra.Count(), log)
		}
	})
}
