package helix

// MasterSlave returns the model with one MASTER, and SLAVE for the rest.
func MasterSlave() *StateModel { return ranked("MasterSlave", Master, Slave, State{Name: Error}) }

// LeaderStandby returns the model with one LEADER, and STANDBY for the rest.
func LeaderStandby() *StateModel { return ranked("LeaderStandby", Leader, Standby) }

// OnlineOffline returns the model in which all replicas are ONLINE alike.
func OnlineOffline() *StateModel {
	return builtIn("OnlineOffline",
		[]State{{Online, AllReplicas}, {Name: Offline}},
		[]Hop{{Offline, Online}, {Online, Offline}, {Offline, Dropped}})
}

// OnlineOfflineWithBootstrap returns the model in which a replica passes through
// BOOTSTRAP on its way to ONLINE.
func OnlineOfflineWithBootstrap() *StateModel {
	return builtIn("OnlineOfflineWithBootstrap",
		[]State{{Online, AllReplicas}, {Name: Bootstrap}, {Name: Offline}, {Name: Dropped}, {Name: Error}},
		[]Hop{{Online, Offline}, {Offline, Bootstrap}, {Bootstrap, Online}, {Offline, Dropped}})
}

// BuiltInModels returns Helix's built-in models, but for the Task framework's.
func BuiltInModels() []*StateModel {
	const completed = "COMPLETED"
	return []*StateModel{
		LeaderStandby(), MasterSlave(), OnlineOffline(), OnlineOfflineWithBootstrap(),
		builtIn("STORAGE_DEFAULT_SM_SCHEMATA",
			[]State{{Master, AllCandidates}, {Name: Offline}, {Name: Dropped}, {Name: Error}},
			[]Hop{{Master, Offline}, {Offline, Master}}),
		builtIn("SchedulerTaskQueue",
			[]State{{completed, 1}, {Name: Offline}},
			[]Hop{{Offline, completed}, {Offline, Dropped}, {completed, Dropped}}),
	}
}

func ranked(name, top, second string, more ...State) *StateModel {
	return builtIn(name,
		append([]State{{top, 1}, {second, AllReplicas}, {Name: Offline}, {Name: Dropped}}, more...),
		[]Hop{{top, second}, {second, top}, {Offline, second}, {second, Offline}, {Offline, Dropped}})
}

func builtIn(name string, states []State, hops []Hop) *StateModel {
	m, err := NewStateModel(name, Offline, states, hops)
	if err != nil {
		panic(err)
	}
	return m
}
