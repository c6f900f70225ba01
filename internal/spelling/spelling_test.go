package spelling

import (
	"strings"
	"testing"
)

func TestNearest(t *testing.T) {
	choices := []string{"zone", "rack", "replicaGroup", "strictReplicaGroup", "DELAY_REBALANCE_TIME", "INT"}
	for typed, want := range map[string]string{
		"zoen":                     "zone",
		"ZONE":                     "zone",
		"replica-groups":           "replicaGroup",
		"strictreplicagrp":         "strictReplicaGroup",
		"delay rebalance tim":      "DELAY_REBALANCE_TIME",
		"itn":                      "INT",
		"host":                     "",
		"":                         "",
		"_":                        "",
		strings.Repeat("z", 1<<20): "",
	} {
		got, found := Nearest(typed, choices)
		if got != want || found != (want != "") {
			t.Errorf("Nearest(%.20q) = %q, %v; want %q", typed, got, found, want)
		}
	}
}
