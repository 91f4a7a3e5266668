package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

// These scripts cover what a real control plane is too slow or too well behaved for. test/e2e has the rest.
func TestStatusAndDoctorScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/survey",
		RequireExplicitExec: true,
		Setup:               setUpFrontDesk,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "await": await, "repeat": repeat, "requests": requests,
		},
	})
}

// frontDesk stands for the API server, to a caller who may list the HPAs in the file hpas.yaml and
// read the metrics APIs, which a standalone adapter on $LISTEN serves. While a file hang exists, those don't answer.
type frontDesk struct {
	dir      string
	adapter  http.Handler
	requests atomic.Int64
}

func setUpFrontDesk(env *testscript.Env) error {
	if err := setUp(env); err != nil {
		return err
	}
	adapter := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: env.Getenv("LISTEN")})
	adapter.Transport = &http.Transport{MaxIdleConnsPerHost: 16}
	desk := &frontDesk{dir: env.WorkDir, adapter: adapter}
	server := httptest.NewServer(desk)
	env.Defer(server.Close)
	env.Values["desk"] = desk
	env.Setenv("POD_NAME", "adapter-7c9b5-x2x4z")
	env.Setenv("KUBECONFIG", filepath.Join(env.WorkDir, "kubeconfig"))
	return os.WriteFile(env.Getenv("KUBECONFIG"), fmt.Appendf(nil, `
clusters: [{name: c, cluster: {server: %q}}]
contexts: [{name: c, context: {cluster: c}}]
current-context: c
`, server.URL), 0o600)
}

func (d *frontDesk) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	d.requests.Add(1)
	w.Header().Set("Content-Type", "application/json")
	_, notHanging := os.Stat(filepath.Join(d.dir, "hang"))
	switch isMetrics := strings.Contains(r.URL.Path, ".metrics.k8s.io/"); {
	case isMetrics && notHanging == nil:
		<-r.Context().Done()
	case isMetrics:
		w.Header().Del("Content-Type")
		d.adapter.ServeHTTP(w, r)
	case r.URL.Path == "/version":
		fmt.Fprint(w, "{}")
	case strings.HasSuffix(r.URL.Path, "/horizontalpodautoscalers"):
		d.listHPAs(w, r)
	default:
		http.Error(w, "forbidden", http.StatusForbidden)
	}
}

func (d *frontDesk) listHPAs(w http.ResponseWriter, r *http.Request) {
	list := autoscalingv2.HorizontalPodAutoscalerList{TypeMeta: metav1.TypeMeta{APIVersion: "autoscaling/v2", Kind: "HorizontalPodAutoscalerList"}}
	text, err := os.ReadFile(filepath.Join(d.dir, "hpas.yaml"))
	if err == nil {
		err = yaml.Unmarshal(text, &list.Items)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	list.Items = slices.DeleteFunc(list.Items, func(hpa autoscalingv2.HorizontalPodAutoscaler) bool {
		return strings.Contains(r.URL.Path, "/namespaces/") && !strings.Contains(r.URL.Path, "/namespaces/"+hpa.Namespace+"/")
	})
	from, _ := strconv.Atoi(r.FormValue("continue"))
	limit, _ := strconv.Atoi(r.FormValue("limit"))
	if list.Items = list.Items[from:]; limit > 0 && len(list.Items) > limit {
		list.Items, list.Continue = list.Items[:limit], strconv.Itoa(from+limit)
	}
	_ = json.NewEncoder(w).Encode(list)
}

// repeat N FROM TO appends N copies of a file to another, each with its number in the place of #.
func repeat(ts *testscript.TestScript, _ bool, args []string) {
	n, err := strconv.Atoi(args[0])
	ts.Check(err)
	text, template := []byte(ts.ReadFile(args[2])), ts.ReadFile(args[1])
	for i := range n {
		text = append(text, strings.ReplaceAll(template, "#", fmt.Sprintf("%04d", i))...)
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[2]), text, 0o600))
}

// requests N expects at most that many since it was last used.
func requests(ts *testscript.TestScript, _ bool, args []string) {
	most, err := strconv.ParseInt(args[0], 10, 64)
	ts.Check(err)
	if made := ts.Value("desk").(*frontDesk).requests.Swap(0); made > most {
		ts.Fatalf("%d requests, want at most %d", made, most)
	}
}
