package server

import (
	"net/http"
	"path"
	"slices"

	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	"k8s.io/apiserver/pkg/endpoints/request"

	"example.com/queue-metrics-adapter/adapter/apis"
)

// No metric's name begins with an underscore, and no HPA can form a path of these two segments.
const (
	reportResource = "_report"
	reportName     = "metrics"
)

// ReportPath is where an API serves the readings.Report of a namespace as JSON, or that of all
// namespaces for "". It takes the right to get the resource _report in the API's group.
func ReportPath(api apis.API, namespace string) string {
	root := path.Join("/apis", api.Group(), api.Versions()[0])
	if namespace != "" {
		root = path.Join(root, "namespaces", namespace)
	}
	return path.Join(root, reportResource, reportName)
}

// withReport goes by the request's parsed form, so it serves just what was authorized.
func withReport(next http.Handler, options Options) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		info, _ := request.RequestInfoFrom(r.Context())
		isReport := info.Resource == reportResource && info.Name == reportName && info.Subresource == "" && info.Verb == "get" &&
			slices.ContainsFunc(options.APIs, func(api apis.API) bool { return api.Group() == info.APIGroup })
		if !isReport {
			next.ServeHTTP(w, r)
			return
		}
		responsewriters.WriteRawJSON(http.StatusOK, options.Readings.Report(info.Namespace), w)
	})
}
