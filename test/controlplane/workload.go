package controlplane

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/queue-metrics-adapter/test/kubelet"
)

// Workload is a Deployment of idle pods. An HPA made by Autoscale has the same name.
type Workload struct {
	Namespace, Name string
	cluster         *Cluster
}

// CreateNamespace makes a namespace, unless it exists.
func (c *Cluster) CreateNamespace(ctx context.Context, name string) error {
	_, err := c.Client.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

// CreateWorkload makes a Deployment with one replica, and its namespace if need be.
func (c *Cluster) CreateWorkload(ctx context.Context, namespace, name string) (*Workload, error) {
	if err := c.CreateNamespace(ctx, namespace); err != nil {
		return nil, err
	}
	labels := map[string]string{"app": name}
	_, err := c.Client.AppsV1().Deployments(namespace).Create(ctx, &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: appsv1.DeploymentSpec{
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels},
				Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "worker", Image: kubelet.IdleImage}}},
			},
		},
	}, metav1.CreateOptions{})
	return &Workload{Namespace: namespace, Name: name, cluster: c}, err
}

// External is an HPA's external metric, with a target for each replica.
func External(metric string, perReplica int64) autoscalingv2.MetricSpec {
	return autoscalingv2.MetricSpec{
		Type:     autoscalingv2.ExternalMetricSourceType,
		External: &autoscalingv2.ExternalMetricSource{Metric: autoscalingv2.MetricIdentifier{Name: metric}, Target: averageValue(perReplica)},
	}
}

// Custom is the same through the custom metrics API, as an Object metric of the HPA's namespace.
func Custom(namespace, metric string, perReplica int64) autoscalingv2.MetricSpec {
	return autoscalingv2.MetricSpec{
		Type: autoscalingv2.ObjectMetricSourceType,
		Object: &autoscalingv2.ObjectMetricSource{
			DescribedObject: autoscalingv2.CrossVersionObjectReference{APIVersion: "v1", Kind: "Namespace", Name: namespace},
			Metric:          autoscalingv2.MetricIdentifier{Name: metric},
			Target:          averageValue(perReplica),
		},
	}
}

func averageValue(target int64) autoscalingv2.MetricTarget {
	return autoscalingv2.MetricTarget{Type: autoscalingv2.AverageValueMetricType, AverageValue: resource.NewQuantity(target, resource.DecimalSI)}
}

// Autoscale gives the workload an HPA that ranges from 0 to 20 replicas.
func (w *Workload) Autoscale(ctx context.Context, metrics ...autoscalingv2.MetricSpec) error {
	_, err := w.cluster.Client.AutoscalingV2().HorizontalPodAutoscalers(w.Namespace).Create(ctx, &autoscalingv2.HorizontalPodAutoscaler{
		ObjectMeta: metav1.ObjectMeta{Name: w.Name},
		Spec: autoscalingv2.HorizontalPodAutoscalerSpec{
			ScaleTargetRef: autoscalingv2.CrossVersionObjectReference{APIVersion: "apps/v1", Kind: "Deployment", Name: w.Name},
			MinReplicas:    new(int32),
			MaxReplicas:    20,
			Metrics:        metrics,
		},
	}, metav1.CreateOptions{})
	return err
}

// Deployment reads the workload's object. Its generation changes whenever it is scaled.
func (w *Workload) Deployment(ctx context.Context) (*appsv1.Deployment, error) {
	return w.cluster.Client.AppsV1().Deployments(w.Namespace).Get(ctx, w.Name, metav1.GetOptions{})
}

// AwaitReplicas waits until the Deployment both asks for and has that many ready pods.
func (w *Workload) AwaitReplicas(ctx context.Context, want int32) error {
	err := Await(ctx, func() error {
		d, err := w.Deployment(ctx)
		if err == nil && (*d.Spec.Replicas != want || d.Status.Replicas != want || d.Status.ReadyReplicas != want) {
			err = fmt.Errorf("%s/%s has %d of %d replicas ready, want %d", w.Namespace, w.Name, d.Status.ReadyReplicas, *d.Spec.Replicas, want)
		}
		return err
	})
	if err != nil {
		description, _ := w.Describe(ctx)
		return fmt.Errorf("%w\n%s", err, description)
	}
	return nil
}

// Describe is the output of `kubectl describe hpa`.
func (w *Workload) Describe(ctx context.Context) (string, error) {
	return w.cluster.Kubectl(ctx, "describe", "hpa", "-n", w.Namespace, w.Name)
}
