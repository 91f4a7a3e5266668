package credentials_test

import (
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"

	"example.com/queue-metrics-adapter/providers/credentials"
	"example.com/queue-metrics-adapter/providers/fault"
	"example.com/queue-metrics-adapter/test/azuresim"
)

func TestOneFetchServesAllWhoWait(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.entra.SetLatency(time.Second)
		var callers sync.WaitGroup
		for range 1000 {
			callers.Go(func() {
				credential := w.store.Lease().Credential(workload(credentials.WorkloadIdentity{ClientID: client}), busHost)
				if _, err := credential.GetToken(w.ctx, policy.TokenRequestOptions{Scopes: []string{busScope}}); err != nil {
					t.Error(err)
				}
			})
		}
		callers.Wait()
		if n := w.entra.Count(azuresim.Token); n != 1 {
			t.Errorf("%d token requests", n)
		}
		tokens := w.store.Tokens()
		if len(tokens) != 1 || tokens[0].Identity != "team" || tokens[0].Scope != busScope || time.Until(tokens[0].Expiry) != time.Hour {
			t.Errorf("Tokens() = %v", tokens)
		}
	})
}

func TestEveryKindOfTokenIsReplacedAtHalfLife(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.entra.SetTokenLifetime(24 * time.Hour)
		w.entra.SetApp(azuresim.App{TenantID: tenant, ClientID: "legacy-app", Secret: "s"})
		w.sim.Node().Assign(azuresim.ManagedIdentity{TenantID: tenant, ClientID: "system", System: true})
		for _, identity := range []credentials.IdentityRef{pod(), managed(""), withSecret(credentials.Value{Plain: "s"})} {
			first := w.token(identity)
			if pass(12*time.Hour - time.Second); w.token(identity) != first {
				t.Errorf("%s: replaced early", identity)
			}
			if pass(time.Second); w.token(identity) == first {
				t.Errorf("%s: not replaced", identity)
			}
		}
	})
}

func TestTheOldTokenServesAtOnceUntilItReallyExpires(t *testing.T) {
	for name, outage := range map[string]azuresim.Fault{
		"gone": {Gone: true}, "hanging": {Hang: true}, "busy": {Status: 503}, "throttling": {Status: 429}, "cut": {Cut: true},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				start, first := time.Now(), w.token(pod())
				w.entra.SetFault(outage)
				for range 3599 {
					time.Sleep(time.Second)
					if err := w.tokenError(pod()); err != nil {
						t.Fatal(err)
					}
				}
				if w.token(pod()) != first || time.Since(start) != 3599*time.Second {
					t.Fatalf("callers waited until %s", time.Since(start))
				}
				pass(time.Second)
				wantFault(t, w.tokenError(pod()), fault.Unreachable, "Entra ID login.microsoftonline.com", client)
				w.entra.SetFault(azuresim.Fault{})
				pass(40 * time.Second)
				w.token(pod())
				if log := w.logged(); strings.Count(log, "\n") != 2 {
					t.Errorf("log:\n%s", log)
				}
			})
		})
	}
}

func TestARefusedTokenIsReplacedButNeverLost(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.sim.Node().Assign(azuresim.ManagedIdentity{TenantID: tenant, ClientID: client})
		w.token(pod())
		w.token(managed(client))
		w.sim.RevokeTokens()
		w.lease.Refused(w.ctx)
		w.token(managed(client))
		second := w.token(pod())

		pass(time.Minute)
		w.entra.SetFault(azuresim.Fault{Status: 500})
		w.lease.Refused(w.ctx)
		if w.token(pod()) != second || w.lease.Changed(w.ctx) {
			t.Error("a failed refetch disturbed the lease")
		}
	})
}

func TestSteadyRefusalsCostTwoTokenRequestsAMinute(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		for range 6000 {
			w.token(pod())
			w.lease.Refused(w.ctx)
			time.Sleep(100 * time.Millisecond)
		}
		if n := w.entra.Count(azuresim.Token); n < 20 || n > 22 {
			t.Errorf("%d token requests in ten minutes", n)
		}
	})
}

func TestSourcesThatKeepReconnectingShareOneFailure(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.entra.SetApp(azuresim.App{TenantID: tenant, ClientID: client})
		for range 6000 {
			w.lease = w.store.Lease()
			wantFault(t, w.tokenError(pod()), fault.IdentityRejected)
			w.lease.Release()
			time.Sleep(100 * time.Millisecond)
		}
		if n := w.entra.Count(azuresim.Token); n > 30 || strings.Count(w.logged(), "\n") != 1 {
			t.Errorf("%d token requests in ten minutes; log:\n%s", n, w.logged())
		}
	})
}

func TestEntrasRetryAfterIsHonoured(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.entra.SetFault(azuresim.Fault{Status: 429, RetryAfter: 2 * time.Minute, Times: 1})
		wantFault(t, w.tokenError(pod()), fault.Unreachable, "HTTP 429")
		pass(2*time.Minute - time.Second)
		w.lease.Refused(w.ctx)
		if n := w.entra.Count(); n != 1 {
			t.Errorf("%d requests", n)
		}
		pass(time.Second)
		w.token(pod())
	})
}

func TestAFirstFetchRidesOutOne403InThree(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		sporadic := azuresim.Fault{Status: http.StatusForbidden, OneIn: 3}
		w.entra.SetFault(sporadic)
		w.vault.SetFault(sporadic)
		w.sim.Node().SetFault(sporadic)
		w.sim.Node().Assign(azuresim.ManagedIdentity{TenantID: tenant, ClientID: client})
		w.vault.SetSecret("password", "x")
		w.wantValue(vaultRef(vaultHost, "password"), "x")
		for range 100 {
			w.token(pod())
			w.token(managed(client))
			pass(30 * time.Minute)
		}
		if log := w.logged(); log != "" {
			t.Errorf("log:\n%s", log)
		}
	})
}

func TestAnUnusableTokenIsABadReply(t *testing.T) {
	for name, body := range map[string]string{
		"expired":   `{"access_token": "` + azuresim.Marker + `", "expires_in": -5}`,
		"no token":  `{"expires_in": 3600}`,
		"no expiry": `{"access_token": "` + azuresim.Marker + `"}`,
		"cut JSON":  `{"access_token": "` + azuresim.Marker,
		"null":      `null`,
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				w.entra.SetFault(azuresim.Fault{Body: body, Only: func(r azuresim.Request) bool { return r.Kind == azuresim.Token }})
				w.sim.Node().SetFault(azuresim.Fault{Body: body})
				w.sim.Node().Assign(azuresim.ManagedIdentity{TenantID: tenant, ClientID: client})
				wantFault(t, w.tokenError(pod()), fault.BadReply, client)
				wantFault(t, w.tokenError(managed(client)), fault.BadReply, client)
			})
		})
	}
}
