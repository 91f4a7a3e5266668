package kubelet

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

type token struct {
	text    string
	renewAt time.Time
}

// content reads what a volume should hold now.
func (v *volumes) content(ctx context.Context, volume corev1.Volume) (files, error) {
	switch {
	case volume.EmptyDir != nil:
		return nil, nil
	case volume.Secret != nil:
		return v.pod.secret(ctx, volume.Secret.SecretName, volume.Secret.Items, volume.Secret.Optional)
	case volume.ConfigMap != nil:
		return v.pod.configMap(ctx, volume.ConfigMap.Name, volume.ConfigMap.Items, volume.ConfigMap.Optional)
	case volume.DownwardAPI != nil:
		return v.pod.fields(volume.DownwardAPI.Items)
	case volume.Projected != nil:
		all := files{}
		for _, source := range volume.Projected.Sources {
			part, err := v.projection(ctx, volume.Name, source)
			if err != nil {
				return nil, err
			}
			maps.Copy(all, part)
		}
		return all, nil
	}
	return nil, errors.New("this node doesn't support its type")
}

func (v *volumes) projection(ctx context.Context, volume string, source corev1.VolumeProjection) (files, error) {
	switch {
	case source.Secret != nil:
		return v.pod.secret(ctx, source.Secret.Name, source.Secret.Items, source.Secret.Optional)
	case source.ConfigMap != nil:
		return v.pod.configMap(ctx, source.ConfigMap.Name, source.ConfigMap.Items, source.ConfigMap.Optional)
	case source.DownwardAPI != nil:
		return v.pod.fields(source.DownwardAPI.Items)
	case source.ServiceAccountToken != nil:
		key := volume + "/" + source.ServiceAccountToken.Path
		if time.Now().After(v.tokens[key].renewAt) {
			fresh, err := v.pod.requestToken(ctx, source.ServiceAccountToken)
			if err != nil {
				return nil, err
			}
			v.tokens[key] = fresh
		}
		return files{source.ServiceAccountToken.Path: []byte(v.tokens[key].text)}, nil
	}
	return nil, errors.New("this node doesn't support one of its sources")
}

func (p *Pod) requestToken(ctx context.Context, projection *corev1.ServiceAccountTokenProjection) (token, error) {
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{
		ExpirationSeconds: projection.ExpirationSeconds,
		BoundObjectRef:    &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: p.Name, UID: p.object.UID},
	}}
	if projection.Audience != "" {
		request.Spec.Audiences = []string{projection.Audience}
	}
	accounts := p.node.options.Client.CoreV1().ServiceAccounts(p.Namespace)
	reply, err := accounts.CreateToken(ctx, p.object.Spec.ServiceAccountName, request, metav1.CreateOptions{})
	if err != nil {
		return token{}, err
	}
	life := time.Until(reply.Status.ExpirationTimestamp.Time)
	return token{text: reply.Status.Token, renewAt: time.Now().Add(life * 4 / 5)}, nil
}

func (p *Pod) secret(ctx context.Context, name string, items []corev1.KeyToPath, optional *bool) (files, error) {
	secret, err := p.node.options.Client.CoreV1().Secrets(p.Namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, unlessOptional(err, optional)
	}
	return pick(secret.Data, items, optional)
}

func (p *Pod) configMap(ctx context.Context, name string, items []corev1.KeyToPath, optional *bool) (files, error) {
	configMap, err := p.node.options.Client.CoreV1().ConfigMaps(p.Namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, unlessOptional(err, optional)
	}
	data := files{}
	maps.Copy(data, configMap.BinaryData)
	for key, text := range configMap.Data {
		data[key] = []byte(text)
	}
	return pick(data, items, optional)
}

func (p *Pod) fields(items []corev1.DownwardAPIVolumeFile) (files, error) {
	content := files{}
	for _, item := range items {
		if item.FieldRef == nil {
			content[item.Path] = []byte(p.resource(item.ResourceFieldRef))
			continue
		}
		value, err := p.field(item.FieldRef.FieldPath)
		if err != nil {
			return nil, err
		}
		content[item.Path] = []byte(value)
	}
	return content, nil
}

func unlessOptional(err error, optional *bool) error {
	if apierrors.IsNotFound(err) && optional != nil && *optional {
		return nil
	}
	return err
}

// pick returns the listed keys under their paths, or every key if none is listed.
func pick(data files, items []corev1.KeyToPath, optional *bool) (files, error) {
	if len(items) == 0 {
		return data, nil
	}
	picked := files{}
	for _, item := range items {
		if value, ok := data[item.Key]; ok {
			picked[item.Path] = value
		} else if optional == nil || !*optional {
			return nil, fmt.Errorf("no key %q", item.Key)
		}
	}
	return picked, nil
}
