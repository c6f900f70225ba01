//go:build interop

package main

// A row is one key with its targets. A target of zero is none.
type row struct {
	key      string
	overJava float64 // How many times better than Java.
	atMost   float64 // In the key's unit, or with base, times that key.
	base     string
	inEvery  bool // Whether atMost is for the worst sample, and not for the median.
}

var rows = []row{
	{key: "view_change_ms", overJava: 100, atMost: 1.5, base: "floor_ms"},
	{key: "config_change_ms", overJava: 100},
	{key: "floor_ms"},
	{key: "config_floor_ms"},
	{key: "requests_per_change", atMost: 2},
	{key: "cold_start_ms", overJava: 14},
	{key: "cold_floor_ms"},
	{key: "heap_mib", overJava: 8},
	{key: "lookup_ns", overJava: 3},
	{key: "lookup_allocations", atMost: 0.001},
	{key: "join_ms", overJava: 10},
	{key: "drain_one_ms", overJava: 10},
	{key: "drain_many_ms", overJava: 6},
	{key: "converge_ms", overJava: 5},
	{key: "failover_ms", overJava: 8},
	{key: "leave_ms"},
	{key: "rebuildable_converge_ms", overJava: 5},
	{key: "rebuildable_failover_ms", overJava: 8},
	{key: "rebuildable_leave_ms"},
	{key: "grown_view_change_ms", atMost: 1.5, base: "view_change_ms"},
	{key: "grown_config_change_ms", atMost: 1.5, base: "config_change_ms"},
	{key: "grown_floor_ms"},
	{key: "grown_config_floor_ms"},
	{key: "grown_cold_start_ms", atMost: 12, base: "cold_start_ms"},
	{key: "grown_cold_floor_ms"},
	{key: "grown_heap_mib", atMost: 12, base: "heap_mib"},
	{key: "idle_spectator_cpu_percent", atMost: 0.1},
	{key: "idle_participant_cpu_percent", atMost: 0.1},
	{key: "participant_watches"},
	{key: "participant_heap_mib"},
	{key: "tracker_start_requests"},
	{key: "tracker_watches"},
	{key: "tracker_heap_mib"},
	{key: "router_watches"},
	{key: "router_heap_mib"},
	{key: "router_start_ms"},
	{key: "router_start_requests"},
	{key: "controller_start_requests"},
	{key: "controller_watches"},
	{key: "controller_heap_mib"},
	{key: "zookeeper_kib_per_router"},

	{key: "throttled_cpu_ms"},
	{key: "grown_throttled_cpu_ms", atMost: 15, base: "throttled_cpu_ms"},
	{key: "return_cpu_ms"},
	{key: "grown_return_cpu_ms", atMost: 15, base: "return_cpu_ms"},
	{key: "load_participant_cpu_ms"},
	{key: "grown_load_participant_cpu_ms", atMost: 15, base: "load_participant_cpu_ms"},
	{key: "load_controller_cpu_ms"},
	{key: "grown_load_controller_cpu_ms", atMost: 15, base: "load_controller_cpu_ms"},
	{key: "segment_cpu_ms"},
	{key: "grown_segment_cpu_ms", overJava: 5},
	{key: "segment_holders_cpu_ms"},
	{key: "grown_segment_holders_cpu_ms"},
	{key: "follow_cpu_ms"},
	{key: "grown_follow_cpu_ms", overJava: 5},
	{key: "follow_read_kib"},
	{key: "grown_follow_read_kib"},
	{key: "follow_listings"},
	{key: "grown_follow_listings", atMost: 0.001},
	{key: "resting_failover_ms"},
	{key: "busy_failover_ms", atMost: 3, base: "resting_failover_ms"},
	{key: "grown_resting_failover_ms"},
	{key: "grown_busy_failover_ms", atMost: 3, base: "grown_resting_failover_ms"},
	{key: "resting_update_p90_ms"},
	{key: "busy_update_p90_ms", atMost: 3, base: "resting_update_p90_ms"},
	{key: "grown_resting_update_p90_ms"},
	{key: "grown_busy_update_p90_ms", atMost: 3, base: "grown_resting_update_p90_ms"},
	{key: "first_route_ms"},
	{key: "grown_first_route_ms"},
	{key: "first_route_requests"},
	{key: "grown_first_route_requests", atMost: 2500},
	{key: "first_route_watches"},
	{key: "grown_first_route_watches", atMost: 20},
	{key: "first_route_heap_mib"},
	{key: "grown_first_route_heap_mib", atMost: 60},
	{key: "bucket_requests"},
	{key: "grown_bucket_requests", atMost: 1.5, base: "bucket_requests"},
	{key: "bucket_read_kib"},
	{key: "grown_bucket_read_kib", atMost: 1.5, base: "bucket_read_kib"},
	{key: "bucket_written"},
	{key: "grown_bucket_written", atMost: 1},
	{key: "flap_cpu_ms"},
	{key: "grown_flap_cpu_ms", atMost: 2, base: "flap_cpu_ms"},
	{key: "not_serving_ms"},
	{key: "grown_not_serving_ms", atMost: 2, base: "not_serving_ms"},
}

// placementEvents are what befalls each cluster, in this order.
var placementEvents = []string{"place", "newcomer", "loss"}

// placementRows returns the rows of each event in each case. Fullest and moved are multiples of
// their lower bounds, and the other measures of evenness are multiples of the mean.
func placementRows() (all []row) {
	for _, event := range placementEvents {
		all = append(all,
			row{key: event + "_fullest", overJava: 1, atMost: 1.05, inEvery: true},
			row{key: event + "_emptiest"},
			row{key: event + "_fullest_of_masters"},
			row{key: event + "_moved", overJava: 1, atMost: 1.2, inEvery: true},
			row{key: event + "_new_masters_percent"},
			row{key: event + "_ms", overJava: 10},
			row{key: event + "_cpu_ms", overJava: 10},
			row{key: event + "_algorithm_ms"},
			row{key: event + "_rest_cpu_ms"},
			row{key: event + "_rounds"})
	}
	// After a loss the sides are compared by their ratios alone, since the lost instance held
	// different weights under each.
	all = append(all, row{key: "newcomer_moved_percent", overJava: 1}, row{key: "loss_moved_percent"})
	for _, event := range placementEvents {
		grown := "grown_" + event
		all = append(all,
			row{key: grown + "_fullest", overJava: 1, atMost: 1.05, inEvery: true},
			row{key: grown + "_emptiest"},
			row{key: grown + "_fullest_of_masters"},
			row{key: grown + "_moved", overJava: 1, atMost: 1.2, inEvery: true},
			row{key: grown + "_ms", atMost: 15, base: event + "_ms"},
			row{key: grown + "_cpu_ms", atMost: 15, base: event + "_cpu_ms"},
			row{key: grown + "_rest_cpu_ms"})
	}
	for _, event := range placementEvents {
		five := "five_" + event
		all = append(all,
			row{key: five + "_fullest", overJava: 1, atMost: 1.05, inEvery: true},
			row{key: five + "_fullest_of_masters"},
			row{key: five + "_moved"})
	}
	return all
}
