package credentials

import (
	"bytes"
	"io"
	"net/http"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"

	"example.com/queue-metrics-adapter/providers/fault"
	"example.com/queue-metrics-adapter/providers/web"
)

// exchange carries the requests of one fetch, and keeps the outcome of the last. Failures are
// explained from that, since the SDKs flatten theirs into text that may quote a secret.
type exchange struct {
	client *http.Client
	// admit, if set, may refuse an endpoint, given as scheme://host.
	admit func(endpoint string) error

	// Either err is set, or the rest, or nothing if no request was made.
	err    error
	status int
	header http.Header
	body   []byte
}

// options retries each request a few times within about a second. Azure answers 403 now and then
// for no lasting reason, and that must not fail a first fetch. Longer waits are the cache's.
func (x *exchange) options() azcore.ClientOptions {
	return azcore.ClientOptions{
		Transport: x,
		Retry: policy.RetryOptions{
			MaxRetries:    3,
			RetryDelay:    50 * time.Millisecond,
			MaxRetryDelay: time.Second,
			StatusCodes: []int{
				http.StatusForbidden, http.StatusRequestTimeout, http.StatusGone, http.StatusInternalServerError,
				http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout,
			},
		},
	}
}

// Do implements policy.Transporter.
func (x *exchange) Do(request *http.Request) (*http.Response, error) {
	x.status, x.header, x.body = 0, nil, nil
	if x.admit != nil {
		if x.err = x.admit(request.URL.Scheme + "://" + request.URL.Host); x.err != nil {
			return nil, x.err
		}
	}
	response, err := x.client.Do(request)
	if x.err = err; err != nil {
		return nil, err
	}
	body := http.MaxBytesReader(nil, response.Body, web.MaxReplyBytes)
	defer func() { _ = body.Close() }()
	if x.body, x.err = io.ReadAll(body); x.err != nil {
		return nil, x.err
	}
	x.status, x.header = response.StatusCode, response.Header
	response.Body = io.NopCloser(bytes.NewReader(x.body))
	return response, nil
}

// refused reports whether the peer answered, and its answer was no.
func (x *exchange) refused() bool {
	return x.status >= http.StatusBadRequest && !x.busy()
}

func (x *exchange) busy() bool {
	return x.status == http.StatusRequestTimeout || x.status == http.StatusTooManyRequests || x.status >= http.StatusInternalServerError
}

// breakdown explains a failure other than a refusal. A busy peer isn't Throttled, which would
// pause the sources that share a broker with this one.
func (x *exchange) breakdown(peer string) *fault.Error {
	switch {
	case x.err != nil:
		return web.Failure(peer, x.err)
	case x.busy():
		failure := fault.New(fault.Unreachable, "%s is busy or down (HTTP %d)", peer, x.status).
			WithFix("The adapter keeps trying. If it lasts, check Azure's status and any proxy on the way.")
		failure.RetryAfter = web.RetryAfter(x.header)
		return failure
	default:
		return fault.New(fault.BadReply, "%s sent a reply that can't be used (HTTP %d)", peer, x.status).
			WithFix("Check the address, and that no proxy answers in its place.")
	}
}
