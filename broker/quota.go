package broker

import (
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/strand/strand/broker/internal/query"
	"github.com/strand/strand/routing"
)

// A quota is this broker's share of the queries that something may take.
type quota struct {
	quotaOwner
	perSecond float64
}

type quotaOwner struct {
	cluster string
	// kind is "table", "database" or "application".
	kind, name string
}

// quotas returns those that a query counts toward. Pinot divides each among the
// brokers that are ONLINE. A broker that is no member counts itself as one more.
func (t table) quotas(brokerID, application string) []quota {
	var all []quota
	for _, d := range t {
		brokers := len(d.Brokers)
		if !slices.ContainsFunc(d.Brokers, func(b routing.Broker) bool { return b.Instance == brokerID }) {
			brokers++
		}
		add := func(kind, name string, perSecond float64) {
			if perSecond > 0 && name != "" {
				all = append(all, quota{quotaOwner{d.Cluster, kind, name}, perSecond / float64(brokers)})
			}
		}
		add("application", application, d.Settings.ApplicationQueriesPerSecond)
		add("database", databaseOf(d.Name), d.Settings.DatabaseQueriesPerSecond)
		if d.Logical != nil {
			add("table", d.Name, d.Logical.Query.QueriesPerSecond)
			continue
		}
		for _, typed := range d.Tables {
			add("table", typed.Name, typed.Config.Query.QueriesPerSecond)
		}
	}
	return all
}

func databaseOf(table string) string {
	database, _, qualified := strings.Cut(table, ".")
	if !qualified {
		return "default"
	}
	return database
}

// A meter has a token bucket for each quota, which holds a second's queries.
type meter struct {
	mu      sync.Mutex
	buckets map[quotaOwner]*rate.Limiter
	swept   time.Time
	// latest keeps the buckets' clock from going back, after which they would be
	// filled twice for the same time.
	latest time.Time
}

// admit counts a query toward all its quotas, or toward none if one is used up.
func (m *meter) admit(quotas []quota, now time.Time) error {
	if len(quotas) == 0 {
		return nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if now.Before(m.latest) {
		now = m.latest
	}
	m.latest = now
	m.sweep(now)
	for _, q := range quotas {
		if m.bucket(q, now).TokensAt(now) < 1 {
			return query.Errorf(query.OverQuota,
				"%s %.200q of cluster %s is over its quota, of which this broker has %.4g queries a second",
				q.kind, q.name, q.cluster, q.perSecond)
		}
	}
	for _, q := range quotas {
		m.buckets[q.quotaOwner].AllowN(now, 1)
	}
	return nil
}

func (m *meter) bucket(q quota, now time.Time) *rate.Limiter {
	limit := rate.Limit(q.perSecond)
	burst := int(min(math.Ceil(q.perSecond), math.MaxInt32))
	bucket := m.buckets[q.quotaOwner]
	if bucket == nil {
		bucket = rate.NewLimiter(limit, burst)
		if m.buckets == nil {
			m.buckets = map[quotaOwner]*rate.Limiter{}
		}
		m.buckets[q.quotaOwner] = bucket
	}
	if bucket.Limit() != limit {
		bucket.SetLimitAt(now, limit)
		bucket.SetBurstAt(now, burst)
	}
	return bucket
}

// sweep forgets the buckets that are full, as a new one would be. Clients choose
// the names of applications, so there would otherwise be no end to them.
func (m *meter) sweep(now time.Time) {
	if now.Sub(m.swept) < time.Second {
		return
	}
	m.swept = now
	maps.DeleteFunc(m.buckets, func(_ quotaOwner, bucket *rate.Limiter) bool {
		return bucket.TokensAt(now) >= float64(bucket.Burst())
	})
}
