package credentials

import (
	"net/url"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"example.com/queue-metrics-adapter/providers/fault"
)

var (
	// entraID fits a GUID and a tenant's domain name. It doesn't fit a client secret, which would
	// be shown in messages if it were taken for an ID.
	entraID         = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9.-]*$`)
	vaultSecretName = regexp.MustCompile(`^[A-Za-z0-9-]{1,127}$`)
)

// Check finds the mistakes in a value without resolving it.
func (v Value) Check() fault.Mistakes {
	var mistakes fault.Mistakes
	switch {
	case v.references()+count(v.Plain != "") > 1:
		mistakes.Add("", "Keep one of secretKeyRef, keyVault, env and file.", "the value has more than one origin")
	case v.SecretKeyRef != nil:
		v.SecretKeyRef.check(&mistakes)
	case v.KeyVault != nil:
		v.KeyVault.check(&mistakes)
	case strings.ContainsAny(v.Env, "=$ "):
		mistakes.Add("env", "Write the variable's name alone, as in {env: BUS_CONNECTION}.", "env is not the name of a variable")
	}
	return mistakes
}

func (v Value) references() int {
	return count(v.SecretKeyRef != nil, v.KeyVault != nil, v.Env != "", v.File != "")
}

func (r SecretKeyRef) check(mistakes *fault.Mistakes) {
	if r.Name == "" {
		mistakes.Add("secretKeyRef", "Add the Secret's name.", "secretKeyRef has no name")
	} else if len(validation.IsDNS1123Subdomain(r.Name)) > 0 {
		mistakes.Add("secretKeyRef.name", "Use lower-case letters, digits, '-' and '.'; a namespace goes under namespace.", "name can't be the name of a Secret")
	}
	if r.Key == "" {
		mistakes.Add("secretKeyRef", "Add the key within the Secret.", "secretKeyRef has no key")
	} else if len(validation.IsConfigMapKey(r.Key)) > 0 {
		mistakes.Add("secretKeyRef.key", "Write the key's name, not its value: letters, digits, '-', '_' and '.'.", "key can't be a key of a Secret")
	}
	if r.Namespace != "" && len(validation.IsDNS1123Label(r.Namespace)) > 0 {
		mistakes.Add("secretKeyRef.namespace", "Use lower-case letters, digits and '-'.", "namespace can't be the name of a namespace")
	}
}

func (r KeyVaultRef) check(mistakes *fault.Mistakes) {
	const vaultFix = "Write the vault's URL with no path, as in https://contoso.vault.azure.net."
	if r.Vault == "" {
		mistakes.Add("keyVault", vaultFix, "keyVault has no vault")
	} else if _, ok := parseEndpoint(r.Vault); !ok {
		mistakes.Add("keyVault.vault", vaultFix, "vault is not the https URL of a vault")
	}
	if r.Secret == "" {
		mistakes.Add("keyVault", "Add the secret's name under secret.", "keyVault has no secret")
	} else if !vaultSecretName.MatchString(trim(r.Secret)) {
		mistakes.Add("keyVault.secret", "Write the name alone: letters, digits and '-'. The newest version is read.", "secret can't be the name of a secret in Key Vault")
	}
}

// Check finds the mistakes in an identity, apart from those within its values.
func (i Identity) Check() fault.Mistakes {
	var mistakes fault.Mistakes
	const kindFix = "Give it exactly one of workloadIdentity, managedIdentity and clientSecret."
	switch kinds := count(i.WorkloadIdentity != nil, i.ManagedIdentity != nil, i.ClientSecret != nil); {
	case kinds == 0:
		mistakes.Add("", kindFix, "the identity has no kind")
	case kinds > 1:
		mistakes.Add("", kindFix, "the identity has more than one kind")
	case i.WorkloadIdentity != nil:
		checkID(&mistakes, "workloadIdentity", "tenantId", i.WorkloadIdentity.TenantID)
		checkID(&mistakes, "workloadIdentity", "clientId", i.WorkloadIdentity.ClientID)
		checkAuthority(&mistakes, "workloadIdentity", i.WorkloadIdentity.AuthorityHost)
	case i.ManagedIdentity != nil:
		checkID(&mistakes, "managedIdentity", "clientId", i.ManagedIdentity.ClientID)
	default:
		i.ClientSecret.check(&mistakes)
	}
	return mistakes
}

func (c ClientSecret) check(mistakes *fault.Mistakes) {
	if c.TenantID == "" {
		mistakes.Add("clientSecret", "Add the directory (tenant) ID.", "clientSecret has no tenantId")
	}
	if c.ClientID == "" {
		mistakes.Add("clientSecret", "Add the application (client) ID.", "clientSecret has no clientId")
	}
	if c.Secret.references() == 0 && trim(c.Secret.Plain) == "" {
		mistakes.Add("clientSecret", "Add secret, as in {secretKeyRef: {name: sp, key: secret}}.", "clientSecret has no secret")
	}
	checkID(mistakes, "clientSecret", "tenantId", c.TenantID)
	checkID(mistakes, "clientSecret", "clientId", c.ClientID)
	checkAuthority(mistakes, "clientSecret", c.AuthorityHost)
}

func checkID(mistakes *fault.Mistakes, kind, key, id string) {
	if id != "" && !entraID.MatchString(trim(id)) {
		mistakes.Add(kind+"."+key, "Write the GUID that Azure shows, with nothing around it.", "%s is not an Entra ID", key)
	}
}

func checkAuthority(mistakes *fault.Mistakes, kind, authority string) {
	if _, ok := parseEndpoint(authority); authority != "" && !ok {
		mistakes.Add(kind+".authorityHost", "Write it with no path, as in https://login.microsoftonline.us.", "authorityHost is not the https URL of an authority")
	}
}

// parseEndpoint reads a vault's or an authority's address: an https URL with no path, or its
// domain name alone.
func parseEndpoint(text string) (*url.URL, bool) {
	text = trim(text)
	if !strings.Contains(text, "://") && strings.Contains(text, ".") {
		text = "https://" + text
	}
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "https" || !hostName.MatchString(u.Hostname()) ||
		u.User != nil || strings.Trim(u.Path, "/") != "" || u.RawQuery != "" || u.Fragment != "" {
		return nil, false
	}
	return &url.URL{Scheme: "https", Host: canonicalHost(strings.TrimSuffix(u.Host, ":443"))}, true
}

func count(conditions ...bool) int {
	n := 0
	for _, holds := range conditions {
		if holds {
			n++
		}
	}
	return n
}
