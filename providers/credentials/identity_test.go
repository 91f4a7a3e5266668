package credentials_test

import (
	"os"
	"testing"
	"time"

	"example.com/queue-metrics-adapter/providers"
	"example.com/queue-metrics-adapter/providers/credentials"
	"example.com/queue-metrics-adapter/providers/fault"
	"example.com/queue-metrics-adapter/test/azuresim"
)

func TestIdentitiesOfSeveralTenantsAndCloudsWorkTogether(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		for _, authority := range []string{azuresim.PublicAuthority, "login.microsoftonline.us", "login.chinacloudapi.cn", "login.stack.example"} {
			other := "client-at-" + authority
			w.sim.Entra(authority).SetApp(azuresim.App{TenantID: "other", ClientID: other, Federations: []azuresim.Federation{federation()}})
			token := w.token(workload(credentials.WorkloadIdentity{TenantID: " other ", ClientID: other, AuthorityHost: "https://" + authority + "/"}))
			if got, _ := w.sim.Verify(token, "https://servicebus.azure.net"); got != other {
				t.Errorf("got the token of %s, want %s", got, other)
			}
		}
	}, "login.stack.example")
}

func TestTheAuthorityComesFromTheEnvironmentByDefault(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		t.Setenv("AZURE_AUTHORITY_HOST", "https://login.microsoftonline.us/")
		w.sim.Entra("login.microsoftonline.us").SetApp(azuresim.App{TenantID: tenant, ClientID: client, Federations: []azuresim.Federation{federation()}})
		vault := w.sim.Vault("contoso.vault.usgovcloudapi.net", tenant)
		vault.Grant(client)
		vault.SetSecret("password", "x")
		w.wantValue(vaultRef(vault.URL(), "password"), "x")
		if n := w.entra.Count(); n != 0 {
			t.Errorf("%d requests went to the public cloud", n)
		}
	})
}

func TestAMissingSettingOfWorkloadIdentityIsNamed(t *testing.T) {
	for variable, reason := range map[string]fault.Reason{
		"AZURE_FEDERATED_TOKEN_FILE": fault.TokenFileMissing, "AZURE_TENANT_ID": fault.InvalidConfig, "AZURE_CLIENT_ID": fault.InvalidConfig,
	} {
		t.Run(variable, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				t.Setenv(variable, "")
				wantFault(t, w.tokenError(pod()), reason, variable+" is not set")
				w.token(workload(credentials.WorkloadIdentity{TenantID: tenant, ClientID: client, TokenFile: w.tokenFile}))
			})
		})
	}
}

func TestATokenFileIsPickedUpWhenItAppearsOrIsReplaced(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		if err := os.Remove(w.tokenFile); err != nil {
			t.Fatal(err)
		}
		wantFault(t, w.tokenError(pod()), fault.TokenFileMissing, w.tokenFile, "no such file")
		write(t, w.tokenFile, "\n")
		pass(time.Second)
		wantFault(t, w.tokenError(pod()), fault.TokenFileMissing, w.tokenFile, "empty")

		// Each file is useless well within the ten minutes that the SDK's own credential would keep it.
		w.entra.SetTokenLifetime(2 * time.Minute)
		for range 10 {
			write(t, w.tokenFile, federation().Token(90*time.Second)+"\n")
			pass(time.Minute)
			w.token(pod())
		}
		pass(5 * time.Minute)
		wantFault(t, w.tokenError(pod()), fault.IdentityRejected, "AADSTS700024", "subPath")
	})
}

func TestAFederationMismatchGivesWhatToEnter(t *testing.T) {
	for code, federations := range map[string][]azuresim.Federation{
		"AADSTS70021:":  nil,
		"AADSTS700211:": {{Issuer: "https://other.example/", Subject: subject}},
		"AADSTS700212:": {{Issuer: issuer, Subject: subject, Audience: "other"}},
		"AADSTS700213:": {{Issuer: issuer, Subject: "system:serviceaccount:keda:keda-operator"}},
	} {
		t.Run(code, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				w.entra.SetApp(azuresim.App{TenantID: tenant, ClientID: client, Federations: federations})
				wantFault(t, w.tokenError(pod()), fault.IdentityRejected, code, "the pod's identity (workload identity, client "+client+")",
					`issuer "`+issuer+`", subject "`+subject+`" and audience "api://AzureADTokenExchange"`)
			})
		})
	}
}

func TestOtherRejectionsByEntraAreExplained(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		expired := azuresim.NewSecret()
		w.entra.SetApp(azuresim.App{TenantID: tenant, ClientID: "legacy-app", Secret: azuresim.NewSecret(), ExpiredSecret: expired})
		for want, identity := range map[string]credentials.IdentityRef{
			"AADSTS90002: there is no tenant nowhere":      workload(credentials.WorkloadIdentity{TenantID: "nowhere"}),
			"AADSTS700016: tenant " + tenant + " has no":   workload(credentials.WorkloadIdentity{ClientID: "nobody"}),
			"AADSTS7000215: the client secret is wrong":    withSecret(credentials.Value{Plain: azuresim.NewSecret()}),
			"AADSTS7000222: the client secret has expired": withSecret(credentials.Value{Plain: expired}),
		} {
			wantFault(t, w.tokenError(identity), fault.IdentityRejected, want, identity.String())
		}
	})
}

func TestAnUnknownRejectionIsQuotedWithoutTheSecret(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		// Some servers escape more of JSON than they have to.
		w.entra.SetFault(azuresim.Fault{Status: 400, Body: `{"error_description": "AADSTS53003: Blocked ` + azuresim.Marker + `\u002b1. Trace ID: 1"}`})
		wantFault(t, w.tokenError(withSecret(credentials.Value{Plain: azuresim.Marker + "+1"})), fault.IdentityRejected, "HTTP 400 (AADSTS53003: Blocked [hidden])")
	})
}

func TestAClientSecretRotatedInAVaultCostsNoToken(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		identity := withSecret(vaultRef(vaultHost, "sp"))
		previous := ""
		for range 3 {
			secret := azuresim.NewSecret()
			w.entra.SetApp(azuresim.App{TenantID: tenant, ClientID: "legacy-app", Secret: secret})
			w.vault.SetSecret("sp", secret)
			w.lease.Refused(w.ctx)
			token := w.token(identity)
			if token == previous {
				t.Fatal("no token was fetched with the new secret")
			}
			previous = token
			pass(time.Minute)
		}
	})
}

func TestAnUnassignedManagedIdentityIsExplainedInTimeAndHeals(t *testing.T) {
	for name, c := range map[string]struct {
		fault  azuresim.Fault
		reason fault.Reason
	}{
		"HTTP 400 (Identity not found)":      {azuresim.Fault{}, fault.IdentityRejected},
		"HTTP 403 (no AzureAssignedIdentity": {azuresim.Fault{Status: 403}, fault.IdentityRejected},
		"HTTP 404":                           {azuresim.Fault{Status: 404}, fault.IdentityRejected},
		"did not answer in time":             {azuresim.Fault{Hang: true}, fault.Unreachable},
		"connection refused":                 {azuresim.Fault{Gone: true}, fault.Unreachable},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				node, start := w.sim.Node(), time.Now()
				node.SetFault(c.fault)
				wantFault(t, w.tokenError(managed(client)), c.reason, name, `identity "node" (managed identity, client `+client+")", "az vmss identity assign")
				if took := time.Since(start); took >= providers.RequestTimeout {
					t.Errorf("the explanation came after %s, when a broker request has given up", took)
				}
				if path := node.Requests()[0].Path; path != "metadata/identity/oauth2/token" {
					t.Errorf("the request went to %s, which isn't the node's own protocol", path)
				}
				pass(time.Hour)
				node.SetFault(azuresim.Fault{})
				node.Assign(azuresim.ManagedIdentity{TenantID: tenant, ClientID: client})
				pass(40 * time.Second)
				w.token(managed(client))
			})
		})
	}
}

func TestANodeWithSeveralIdentitiesNeedsAClientID(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.sim.Node().Assign(azuresim.ManagedIdentity{ClientID: "one"}, azuresim.ManagedIdentity{ClientID: "two"})
		wantFault(t, w.tokenError(managed("")), fault.IdentityRejected, "system-assigned", "name one with clientId")
		for _, want := range []string{"one", "two"} {
			if got, _ := w.sim.Verify(w.token(managed(want)), "https://servicebus.azure.net"); got != want {
				t.Errorf("got the token of %s, want %s", got, want)
			}
		}
	})
}
