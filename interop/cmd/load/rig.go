package main

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"sync/atomic"

	"github.com/wholecall/wholecall/internal/testkit/client"
	"github.com/wholecall/wholecall/internal/testkit/provider"
	"github.com/wholecall/wholecall/interop/cmd/child"
)

const mebibyte = 1 << 20

// A rig is one phase's server, with the provider behind it and the client before it.
type rig struct {
	options
	upstream *upstream
	server   *child.Process
	client   *http.Client
	numbers  atomic.Int64
}

func newClient() *http.Client {
	return &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 1024, DisableCompression: true}}
}

// nextNumber returns a number that no job has had.
func (r *rig) nextNumber() int { return int(r.numbers.Add(1)) }

// healthyJob returns a streamed job, in each dialect by turns.
func (r *rig) healthyJob() *job {
	n := r.nextNumber()
	return newJob(n, provider.Dialects[n%len(provider.Dialects)], true, 1)
}

// send makes a job's request. The upstream knows the job until forget is called.
func (r *rig) send(ctx context.Context, j *job, keepAlive bool) (*http.Response, error) {
	path, body, err := j.request().Build()
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.server.URL+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Close = !keepAlive
	return sender{r, j, nil}.RoundTrip(request)
}

// A sender is the HTTP transport of one job's client.
type sender struct {
	*rig
	job  *job
	wrap func(io.ReadCloser) io.ReadCloser // if set, the response is read through it
}

func (s sender) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", s.job.key())
	request.Header.Set(jobHeader, s.job.label())
	s.upstream.jobs.Store(s.job.number, s.job)
	response, err := s.client.Transport.RoundTrip(request)
	if err == nil && s.wrap != nil {
		response.Body = s.wrap(response.Body)
	}
	return response, err
}

func (r *rig) forget(j *job) { r.upstream.jobs.Delete(j.number) }

// ask runs a job to its end, reading the response through wrap if that is set.
func (r *rig) ask(ctx context.Context, j *job, wrap func(io.ReadCloser) io.ReadCloser) *client.Reply {
	defer r.forget(j)
	reply, err := j.request().Do(ctx, &http.Client{Transport: sender{r, j, wrap}}, r.server.URL)
	if err != nil {
		return &client.Reply{Broken: err}
	}
	return reply
}

// inMiB turns bytes into a figure to print.
func inMiB[T int64 | float64](n T) float64 { return float64(n) / mebibyte }
