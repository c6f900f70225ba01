package admin

import (
	"github.com/strand/strand/helix"
)

// A Definition is what an operator has decided about a cluster. It holds nothing that the
// controller or a service writes, no operation such as disabling, and nothing of Pinot's, so a
// running cluster keeps to it. It does not name its cluster.
//
// A nil map says nothing of its kind of thing, and an empty one says that there are none.
type Definition struct {
	Settings    Settings
	Instances   map[string]InstanceDefinition
	Resources   map[string]ResourceDefinition
	Holds       map[string]HoldDefinition
	Secondaries map[string]Remote // By alias, which overrules the Remote's. CopyOf may be [ThisCluster].
	// Models leaves out Helix's built-in models and Pinot's.
	Models map[string]*helix.StateModel
}

// ThisCluster stands in a [Definition] for the name of its cluster. No cluster can be called so.
const ThisCluster = "."

// Settings are the fields of a record as people write them, such as "10m" for a delay.
type Settings map[string]Setting

// A Setting is one field's text, list or map. An empty one removes the field.
type Setting struct {
	Text string
	List []string
	Map  map[string]string
}

// An InstanceDefinition is an instance's groups, place and size. A field that is nil or "" is not given.
type InstanceDefinition struct {
	Tags   []string
	Domain string // Such as "zone=a,host=h1".
	Zone   string // The fault zone, where the cluster names no topology.
	// Capacity is by key. The service may have declared it, so only an empty one removes it, and
	// [WithPrune] does not.
	Capacity map[string]int
}

// A ResourceDefinition is a resource. A field that is nil or "" is not given. A new resource
// needs a model, and either a placement or both partitions and replicas.
type ResourceDefinition struct {
	Model string
	Mode  helix.Mode // That of a new resource is FULL_AUTO unless it is given.
	// Partitions is by default those that Lists or States names.
	Partitions *Partitions
	Replicas   string // A number, or ANY_LIVEINSTANCE.
	// Settings are the ideal state's other simple fields, and Config is the resource config.
	Settings, Config Settings
	// Weights is the capacity that one replica uses, by partition and key. The entry "DEFAULT" is for
	// the partitions that have none. A key that an entry lacks has the cluster's default.
	Weights map[string]map[string]int
	// Lists is the placement of a SEMI_AUTO resource: by partition, its instances, best first.
	Lists map[string][]string
	// States is that of a CUSTOMIZED one: by partition, each instance's state.
	States map[string]map[string]string
}

// Partitions are those that Names lists, or if it is nil, Count that are named RESOURCE_0 and up.
type Partitions struct {
	Count int
	Names []string
}

// A HoldDefinition is the arguments of [Admin.SetHold].
type HoldDefinition struct {
	Revision int
	Reason   string
}
