// Package instanceconfig reads an instance's config as Java Helix does, and
// changes it by edits that compose.
//
//	err := instanceconfig.Update(ctx, cluster, "Server_a_8098",
//		instanceconfig.AddTags("ssd"),
//		instanceconfig.SetOperation(instanceconfig.Disable, instanceconfig.ByUser, "new disk"))
//
// A config has several writers: the service, its operator and their tools. So
// any number of edits make one versioned write, which is tried again on a
// conflict and skipped if nothing differs. Fields that no edit names are kept.
// A participant takes the same edits for its start-up write.
package instanceconfig
