package controlplane

import (
	"context"
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The names of the two APIServices that the HPA controller may use.
const (
	ExternalAPI = "v1beta1.external.metrics.k8s.io"
	CustomAPI   = "v1beta2.custom.metrics.k8s.io"
)

// ExternalPath is where an HPA reads an external metric.
func ExternalPath(namespace, metric string) string {
	return "/apis/external.metrics.k8s.io/v1beta1/namespaces/" + namespace + "/" + metric
}

// CustomPath is where an HPA reads an Object metric of its namespace.
func CustomPath(namespace, metric string) string {
	return "/apis/custom.metrics.k8s.io/v1beta2/namespaces/" + namespace + "/metrics/" + metric
}

// Get is `kubectl get --raw`, with no retries. An error from the server keeps its status and message.
func (c *Cluster) Get(ctx context.Context, uri string) ([]byte, error) {
	result := c.Client.CoreV1().RESTClient().Get().RequestURI(uri).MaxRetries(0).SetHeader("Accept", "application/json, */*").Do(ctx)
	body, _ := result.Raw() // its error lacks the server's message
	return body, result.Error()
}

// Read returns the one value at an ExternalPath or CustomPath, which may have a query, through the aggregated API.
func (c *Cluster) Read(ctx context.Context, uri string) (float64, error) {
	body, err := c.Get(ctx, uri)
	if err != nil {
		return 0, err
	}
	return ParseValue(body)
}

// ParseValue returns the one value in a reply of either metrics API.
func ParseValue(reply []byte) (float64, error) {
	var list struct {
		Items []struct {
			Value *resource.Quantity `json:"value"`
		} `json:"items"`
	}
	if err := json.Unmarshal(reply, &list); err != nil {
		return 0, err
	}
	if len(list.Items) != 1 || list.Items[0].Value == nil {
		return 0, fmt.Errorf("want one item with a value, got %s", reply)
	}
	return list.Items[0].Value.AsApproximateFloat64(), nil
}

// AwaitValue waits until Read gives the wanted value.
func (c *Cluster) AwaitValue(ctx context.Context, uri string, want float64) error {
	return Await(ctx, func() error {
		got, err := c.Read(ctx, uri)
		if err == nil && got != want {
			err = fmt.Errorf("%s is %v, want %v", uri, got, want)
		}
		return err
	})
}

// APIService is the part of that object that tests look at.
type APIService struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Service               struct{ Namespace, Name string }
		CABundle              []byte
		InsecureSkipTLSVerify bool
	}
	Status struct{ Conditions []metav1.Condition }
}

// APIService reads the APIService of that name.
func (c *Cluster) APIService(ctx context.Context, name string) (APIService, error) {
	var service APIService
	body, err := c.Get(ctx, "/apis/apiregistration.k8s.io/v1/apiservices/"+name)
	if err == nil {
		err = json.Unmarshal(body, &service)
	}
	return service, err
}

// AwaitAvailable waits until the aggregator calls the APIService available.
func (c *Cluster) AwaitAvailable(ctx context.Context, name string) error {
	return Await(ctx, func() error {
		service, err := c.APIService(ctx, name)
		if err == nil && !meta.IsStatusConditionTrue(service.Status.Conditions, "Available") {
			err = fmt.Errorf("APIService %s isn't available: %+v", name, service.Status.Conditions)
		}
		return err
	})
}
