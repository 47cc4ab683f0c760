package cli

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// withMetrics adds /metrics to the API, and counts its requests.
func withMetrics(api http.Handler, calls, state prometheus.Collector) http.Handler {
	requests := prometheus.NewCounterVec(prometheus.CounterOpts{Name: "dibs_http_requests_total", Help: "Answered requests."}, []string{"code"})
	open := prometheus.NewGauge(prometheus.GaugeOpts{Name: "dibs_http_open_requests", Help: "Requests in progress, with waits and event streams."})
	registry := prometheus.NewRegistry()
	registry.MustRegister(calls, state, requests, open, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))

	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	mux.Handle("/", promhttp.InstrumentHandlerInFlight(open, promhttp.InstrumentHandlerCounter(requests, api)))
	return mux
}
