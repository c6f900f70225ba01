// Package layout knows where Helix keeps each record within a cluster.
package layout

import (
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/core"
)

// Paths within a cluster.
const (
	InstanceConfigs       helix.Path = "CONFIGS/PARTICIPANT"
	ResourceConfigs       helix.Path = "CONFIGS/RESOURCE"
	ClusterConfigs        helix.Path = "CONFIGS/CLUSTER"
	CustomizedStateConfig helix.Path = "CONFIGS/CUSTOMIZED_STATE"
	IdealStates           helix.Path = "IDEALSTATES"
	ExternalViews         helix.Path = "EXTERNALVIEW"
	TargetViews           helix.Path = "TARGETEXTERNALVIEW"
	CustomizedViews       helix.Path = "CUSTOMIZEDVIEW"
	StateModels           helix.Path = "STATEMODELDEFS"
	LiveInstances         helix.Path = "LIVEINSTANCES"
	Instances             helix.Path = "INSTANCES"
	PropertyStore         helix.Path = "PROPERTYSTORE"
	Controller            helix.Path = "CONTROLLER"
	Leader                helix.Path = "CONTROLLER/LEADER"
	Problems              helix.Path = "CONTROLLER/STRAND_PROBLEMS"
	Offer                 helix.Path = "CONTROLLER/STRAND_OFFER"
	Pause                 helix.Path = "CONTROLLER/PAUSE"
	Maintenance           helix.Path = "CONTROLLER/MAINTENANCE"
	ControllerHistory     helix.Path = "CONTROLLER/HISTORY"
	ControllerMessages    helix.Path = "CONTROLLER/MESSAGES"
	// Assignments holds what Java's weight-aware rebalancer remembers.
	Assignments helix.Path = "ASSIGNMENT_METADATA"
	// Restoring exists from the first transaction of a restore until its last.
	Restoring helix.Path = "STRAND_RESTORING"
)

// HelixVersion is the HELIX_VERSION that Strand's members report. A Java
// controller stops for a live instance below 0.4, so it must be a version of
// Helix and not of Strand.
const HelixVersion = "1.4.3-strand"

// Abs returns the absolute form of a path within a cluster.
func Abs(cluster *core.Cluster, path helix.Path) string {
	return core.Join(cluster.Root(), string(path))
}

// Messages returns an instance's message queue.
func Messages(instance string) helix.Path { return Instances.Child(instance, "MESSAGES") }

// Sessions returns the directory that holds an instance's current states, in a
// directory for each session.
func Sessions(instance string) helix.Path { return Instances.Child(instance, "CURRENTSTATES") }

// TaskSessions is [Sessions] for the Task framework.
func TaskSessions(instance string) helix.Path { return Instances.Child(instance, "TASKCURRENTSTATES") }

// CustomizedStates returns the directory that holds an instance's customized
// states, in a directory for each type.
func CustomizedStates(instance string) helix.Path {
	return Instances.Child(instance, "CUSTOMIZEDSTATES")
}

// HealthReports returns the directory of an instance's health reports.
func HealthReports(instance string) helix.Path { return Instances.Child(instance, "HEALTHREPORT") }

// History returns the record of an instance's sessions.
func History(instance string) helix.Path { return Instances.Child(instance, "HISTORY") }

// InstanceDirs returns the directories that Java makes for a new instance, each
// after its parent. The instance also gets a config and a [History].
func InstanceDirs(instance string) []helix.Path {
	root := Instances.Child(instance)
	return []helix.Path{
		root, Messages(instance), Sessions(instance), TaskSessions(instance), CustomizedStates(instance),
		root.Child("ERRORS"), root.Child("STATUSUPDATES"),
	}
}

// Own is the directory of the property store that holds Strand's own records.
const Own helix.Path = "STRAND"
