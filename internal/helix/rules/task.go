package rules

import "github.com/strand/strand/helix"

// IsTaskConfig reports whether a resource config is a workflow or a job of the Task
// framework. Either may have no other record. Java goes by whether a field is there at all.
func IsTaskConfig(config *helix.Record) bool {
	_, isWorkflow := config.Simple["Dag"]
	_, isJob := config.Simple["WorkflowID"]
	return isWorkflow || isJob
}
