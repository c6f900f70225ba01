package pinot_test

import (
	"fmt"
	"log"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/pinot"
)

// Editing a table's config keeps what this package does not know of it.
func Example() {
	r := helix.NewRecord("logs_OFFLINE")
	r.Simple["tableType"] = "OFFLINE"
	r.Simple["segmentsConfig"] = `{"retentionTimeUnit":"DAYS","timeColumnName":"ts"}`

	config, err := pinot.ParseTableConfig(r)
	if err != nil {
		log.Fatal(err)
	}
	config.Replicas = 3
	if err := config.Apply(r); err != nil {
		log.Fatal(err)
	}
	fmt.Println(r.Simple["segmentsConfig"])
	// Output: {"replication":"3","retentionTimeUnit":"DAYS","timeColumnName":"ts"}
}
