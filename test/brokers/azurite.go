package brokers

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net/http"
	"strconv"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azqueue/v2"

	"example.com/queue-metrics-adapter/test/need"
	"example.com/queue-metrics-adapter/test/process"
)

// StorageAccount is the name of Azurite's one account.
const StorageAccount = "contoso"

// Azurite is the queue service of Microsoft's Storage emulator. Its queues outlive Stop.
type Azurite struct {
	server
	// Address is its host and port, and Endpoint the account's URL.
	Address, Endpoint string
	// Key is the account's key.
	Key    string
	Client *azqueue.ServiceClient

	transport *http.Transport
}

// StartAzurite starts the emulator. Given a certificate, it speaks HTTPS and takes Entra tokens
// too, whose claims it checks but not their signature.
func StartAzurite(t testing.TB, certificate *Certificate) *Azurite {
	t.Helper()
	port, scheme := process.Port(t), "http"
	command := process.Command{Path: need.Program(t, "azurite-queue"), Args: []string{
		"--queueHost", "127.0.0.1", "--queuePort", strconv.Itoa(port), "--location", t.TempDir(),
		"--silent", "--disableTelemetry", "--disableProductStyleUrl",
	}}
	if certificate != nil {
		scheme = "https"
		command.Args = append(command.Args, "--oauth", "basic", "--cert", certificate.File, "--key", certificate.KeyFile)
	}
	a := &Azurite{
		Address:   process.Address(port),
		Endpoint:  fmt.Sprintf("%s://%s/%s", scheme, process.Address(port), StorageAccount),
		transport: &http.Transport{TLSClientConfig: certificate.clientConfig(), DisableKeepAlives: true},
	}
	a.server = server{owner: t, command: command, ready: func() error {
		_, err := a.Client.NewListQueuesPager(nil).NextPage(t.Context())
		return err
	}}
	a.newKey(t)
	a.Start(t)
	return a
}

// RotateKey replaces the account's key. Azurite reads keys only as it starts, so it restarts.
func (a *Azurite) RotateKey(t testing.TB) {
	t.Helper()
	a.Stop()
	a.newKey(t)
	a.Start(t)
}

func (a *Azurite) newKey(t testing.TB) {
	t.Helper()
	a.Key = base64.StdEncoding.EncodeToString([]byte(rand.Text()))
	a.command.Env = []string{"AZURITE_ACCOUNTS=" + StorageAccount + ":" + a.Key}
	var err error
	a.Client, err = azqueue.NewServiceClientFromConnectionString(a.ConnectionString(), &azqueue.ClientOptions{
		ClientOptions: policy.ClientOptions{
			Transport: &http.Client{Transport: a.transport}, Retry: policy.RetryOptions{MaxRetries: -1},
			PerCallPolicies: []policy.Policy{olderVersion{}},
		},
	})
	must(t, err)
}

// ConnectionString holds the account's key.
func (a *Azurite) ConnectionString() string {
	return fmt.Sprintf("AccountName=%s;AccountKey=%s;QueueEndpoint=%s", StorageAccount, a.Key, a.Endpoint)
}

// Send makes the queue unless it exists, and adds n messages.
func (a *Azurite) Send(t testing.TB, queue string, n int) {
	t.Helper()
	_, err := a.Client.CreateQueue(t.Context(), queue, nil)
	must(t, err)
	for range n {
		_, err := a.Client.NewQueueClient(queue).EnqueueMessage(t.Context(), "job", nil)
		must(t, err)
	}
}

// Drain receives and deletes n messages.
func (a *Azurite) Drain(t testing.TB, queue string, n int) {
	t.Helper()
	client := a.Client.NewQueueClient(queue)
	for i := range n {
		reply, err := client.DequeueMessage(t.Context(), nil)
		if len(reply.Messages) == 0 {
			t.Fatalf("%q gave %d of %d messages: %v", queue, i, n, err)
		}
		_, err = client.DeleteMessage(t.Context(), *reply.Messages[0].MessageID, *reply.Messages[0].PopReceipt, nil)
		must(t, err)
	}
}

// olderVersion replaces the SDK's API version, which is newer than Azurite accepts.
type olderVersion struct{}

func (olderVersion) Do(request *policy.Request) (*http.Response, error) {
	request.Raw().Header["x-ms-version"] = []string{"2025-11-05"} // the SDK writes this key in lower case
	return request.Next()
}
