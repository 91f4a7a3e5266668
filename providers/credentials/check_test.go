package credentials_test

import (
	"strings"
	"testing"

	"example.com/queue-metrics-adapter/providers/credentials"
	"example.com/queue-metrics-adapter/providers/fault"
	"example.com/queue-metrics-adapter/test/azuresim"
)

func TestCheckNamesTheKeyAndQuotesNothing(t *testing.T) {
	pasted := azuresim.NewSecret()
	for _, c := range []struct {
		mistakes  fault.Mistakes
		key, what string
	}{
		{credentials.Value{Env: "A", File: "b"}.Check(), "", "more than one"},
		{credentials.Value{Env: pasted}.Check(), "env", "not the name"},
		{secretRef("", "", "key").Check(), "secretKeyRef", "no name"},
		{secretRef("", "bus", "").Check(), "secretKeyRef", "no key"},
		{secretRef("", "bus; rm -r .", "key").Check(), "secretKeyRef.name", "can't be"},
		{secretRef("$(id)", "bus", "key").Check(), "secretKeyRef.namespace", "can't be"},
		{secretRef("", "bus", pasted).Check(), "secretKeyRef.key", "can't be"},
		{vaultRef("", "a").Check(), "keyVault", "no vault"},
		{vaultRef(vaultHost, "").Check(), "keyVault", "no secret"},
		{vaultRef("contoso", "a").Check(), "keyVault.vault", "https URL"},
		{vaultRef("http://"+vaultHost, "a").Check(), "keyVault.vault", "https URL"},
		{vaultRef("https://"+vaultHost+"@evil.example", "a").Check(), "keyVault.vault", "https URL"},
		{vaultRef("https://"+vaultHost+"/secrets/a", "a").Check(), "keyVault.vault", "https URL"},
		{vaultRef(vaultHost, "../keys/a").Check(), "keyVault.secret", "can't be"},
		{credentials.Identity{}.Check(), "", "no kind"},
		{credentials.Identity{WorkloadIdentity: &credentials.WorkloadIdentity{}, ManagedIdentity: &credentials.ManagedIdentity{}}.Check(), "", "more than one"},
		{workload(credentials.WorkloadIdentity{TenantID: "<tenant>"}).Bound.Check(), "workloadIdentity.tenantId", "not an Entra ID"},
		{workload(credentials.WorkloadIdentity{AuthorityHost: "http://login.example"}).Bound.Check(), "workloadIdentity.authorityHost", "https URL"},
		{managed(pasted).Bound.Check(), "managedIdentity.clientId", "not an Entra ID"},
		{withSecret(credentials.Value{Plain: " "}).Bound.Check(), "clientSecret", "no secret"},
	} {
		if len(c.mistakes) != 1 {
			t.Errorf("want one mistake at %q with %q, got %v", c.key, c.what, c.mistakes)
			continue
		}
		if m := c.mistakes[0]; m.Key != c.key || !strings.Contains(m.What, c.what) || m.Fix == "" || strings.Contains(m.What+m.Fix, azuresim.Marker) {
			t.Errorf("want a mistake at %q with %q, got %v", c.key, c.what, m)
		}
	}
}
