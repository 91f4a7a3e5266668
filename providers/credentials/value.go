// Package credentials turns the values and identities of a configuration into secrets and Entra
// tokens, and keeps them through outages and rotations.
package credentials

// Value is a setting that may be secret: a plain string, or exactly one reference.
type Value struct {
	// Plain is the string form. It has no key of its own.
	Plain        string        `yaml:"-"`
	SecretKeyRef *SecretKeyRef `yaml:"secretKeyRef,omitempty" doc:"A key of a Kubernetes Secret."`
	KeyVault     *KeyVaultRef  `yaml:"keyVault,omitempty" doc:"A secret in Azure Key Vault."`
	Env          string        `yaml:"env,omitempty" doc:"An environment variable. In a cluster it needs --allow-local-values."`
	File         string        `yaml:"file,omitempty" doc:"A file's path. In a cluster it needs --allow-local-values."`
}

// SecretKeyRef names a key of a Kubernetes Secret.
type SecretKeyRef struct {
	Name      string `yaml:"name" doc:"The Secret's name."`
	Key       string `yaml:"key" doc:"The key within the Secret."`
	Namespace string `yaml:"namespace,omitempty" doc:"The Secret's namespace. The default is the adapter's."`
}

// KeyVaultRef names a secret in Azure Key Vault.
type KeyVaultRef struct {
	Vault    string      `yaml:"vault" doc:"The vault's URL, such as https://contoso.vault.azure.net."`
	Secret   string      `yaml:"secret" doc:"The secret's name."`
	Identity IdentityRef `yaml:"identity,omitempty" doc:"The identity that reads it. The default is the one called default, else the pod's workload identity."`
}

// IsZero reports whether the setting was left out.
func (v Value) IsZero() bool {
	return v == Value{}
}

// MarshalYAML writes the value in the form that users type.
func (v Value) MarshalYAML() (any, error) {
	if v.Plain != "" {
		return v.Plain, nil
	}
	type reference Value
	return reference(v), nil
}
