package telemetry

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/refundgate/refundgate/internal/gate"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

func gauge(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, labels, nil)
}

var (
	storeUp      = gauge("refundgate_store_up", "1 if the store answered this scrape.")
	openRequests = gauge("refundgate_open_requests", "Requests that have not ended.", "tenant", "status")
	stuck        = gauge("refundgate_stuck_requests", "Requests that need a person, as refund list --stuck shows them.", "tenant")
	paused       = gauge("refundgate_paused", "1 while a tenant's sending is paused.", "tenant")
	wakeLag      = gauge("refundgate_wake_lag_seconds", "How long the longest-owed signal or start has been owed.")
	sealLag      = gauge("refundgate_seal_lag_seconds", "The age of the oldest audit entry that is not sealed.")
	notices      = gauge("refundgate_undelivered_notifications", "Notifications that are overdue or were given up on.", "tenant", "channel", "state")
)

// overdueAfter is how late a notification must be to count as overdue.
const overdueAfter = 5 * time.Minute

// backlog reads what is waiting from the store, at each scrape. Every process
// that has it reports the same, so aggregate with max.
type backlog struct {
	store   *store.Store
	gate    *gate.Gate
	tenants []string
}

// WatchBacklog adds the gauges that come from the store.
func (t *Telemetry) WatchBacklog(s *store.Store, g *gate.Gate, tenants []string) {
	t.registry.MustRegister(backlog{s, g, tenants})
}

// Describe describes nothing, so that registering needs no query.
func (backlog) Describe(chan<- *prometheus.Desc) {}

func (b backlog) Collect(metrics chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	set := func(desc *prometheus.Desc, value float64, labels ...string) {
		metrics <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	err := b.collectLags(ctx, set)
	for i := 0; i < len(b.tenants) && err == nil; i++ {
		err = b.collectTenant(ctx, b.tenants[i], set)
	}
	set(storeUp, bit(err == nil))
}

type setter func(desc *prometheus.Desc, value float64, labels ...string)

func (b backlog) collectLags(ctx context.Context, set setter) error {
	lags, err := b.store.Read(ctx).Lags(b.gate.Now())
	if err != nil {
		return err
	}
	set(wakeLag, lags.Wake.Seconds())
	set(sealLag, lags.Seal.Seconds())
	channels, err := b.store.Read(ctx).NoticeBacklogs(b.gate.Now().Add(-overdueAfter))
	for _, c := range channels {
		set(notices, float64(c.Overdue), c.Tenant, c.Name, "overdue")
		set(notices, float64(c.Abandoned), c.Tenant, c.Name, "abandoned")
	}
	return err
}

func (b backlog) collectTenant(ctx context.Context, tenant string, set setter) error {
	q := b.store.Read(ctx)
	for _, status := range []refund.Status{refund.Checking, refund.Pending, refund.Paying, refund.Unknown} {
		n, err := q.CountInStatus(tenant, status)
		if err != nil {
			return err
		}
		set(openRequests, float64(n), tenant, string(status))
	}
	isPaused, err := q.Paused(tenant)
	if err != nil {
		return err
	}
	set(paused, bit(isPaused), tenant)
	list, err := b.gate.Stuck(ctx, tenant)
	if err == nil {
		set(stuck, float64(len(list)), tenant)
	}
	return err
}
