// Package prommetrics reports Strand's work to Prometheus.
//
//	m, err := prommetrics.New(prometheus.DefaultRegisterer, "main")
//	client, err := helix.NewClient(connect, helix.WithHooks(m.ClientHooks()))
//	router, err := routing.New(s, routing.WithHooks(m.RouterHooks()))
//	defer m.ObserveRouter(router)()
//
// Counters and histograms are fed by hooks, which each part takes as an option.
// Gauges are read at each scrape from the parts given to the Observe methods, with
// no I/O. Each of those returns a function that ends the observation.
//
// Every name begins with strand_, and no label names a resource, partition or
// segment. Counts carry on through any number of ZooKeeper sessions. A secondary's series
// go once its connection is closed. A [Metrics] is safe for concurrent use.
package prommetrics
