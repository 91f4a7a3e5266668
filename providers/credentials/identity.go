package credentials

// Identity is a way to get Entra tokens. Exactly one field is set.
type Identity struct {
	WorkloadIdentity *WorkloadIdentity `yaml:"workloadIdentity,omitempty" doc:"Trades the pod's service account token for Entra tokens."`
	ManagedIdentity  *ManagedIdentity  `yaml:"managedIdentity,omitempty" doc:"An identity of the node. {} is the system-assigned one."`
	ClientSecret     *ClientSecret     `yaml:"clientSecret,omitempty" doc:"An application's client secret."`
}

// WorkloadIdentity federates a service account token. What it leaves out comes from the AZURE_*
// variables.
type WorkloadIdentity struct {
	TenantID      string `yaml:"tenantId,omitempty" doc:"The Entra tenant. The default is AZURE_TENANT_ID."`
	ClientID      string `yaml:"clientId,omitempty" doc:"The identity's client ID. The default is AZURE_CLIENT_ID."`
	TokenFile     string `yaml:"tokenFile,omitempty" doc:"The service account token. The default is AZURE_FEDERATED_TOKEN_FILE. In a cluster it needs --allow-local-values."`
	AuthorityHost string `yaml:"authorityHost,omitempty" doc:"Entra's URL in a sovereign cloud."`
}

// ManagedIdentity is an identity assigned to the node.
type ManagedIdentity struct {
	ClientID string `yaml:"clientId,omitempty" doc:"A user-assigned identity's client ID."`
}

// ClientSecret is an application with a secret.
type ClientSecret struct {
	TenantID      string `yaml:"tenantId" doc:"The Entra tenant."`
	ClientID      string `yaml:"clientId" doc:"The application's client ID."`
	Secret        Value  `yaml:"secret" secret:"true" doc:"The client secret."`
	AuthorityHost string `yaml:"authorityHost,omitempty" doc:"Entra's URL in a sovereign cloud."`
}

// IdentityRef is an identity key of the configuration: a name, or nothing. The loader binds it, so
// that settings hold all they depend on, and two are the same exactly when they are deeply equal.
type IdentityRef struct {
	// Name is as written. Binding makes it "default" where that identity stands in for none.
	Name string
	// Bound is nil when the workload identity of the AZURE_* variables applies.
	Bound *Identity
}

// IsZero reports whether no identity is named.
func (r IdentityRef) IsZero() bool {
	return r.Name == ""
}

// MarshalYAML writes the name.
func (r IdentityRef) MarshalYAML() (any, error) {
	return r.Name, nil
}
