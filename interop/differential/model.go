package differential

import "slices"

// The states that every model has. A replica that does not exist is absent.
const (
	offline = "OFFLINE"
	failed  = "ERROR"
	dropped = "DROPPED"
	absent  = ""
)

// A Model is what the checks need to know of a state model.
type Model struct {
	Name string
	// Serving lists the states above OFFLINE, the top state first.
	Serving []string
	// Leaders is the bound of the top state, or 0 if any replica may be in it.
	Leaders int
	// Everywhere is set if the top state's count is N: one replica on each instance.
	Everywhere bool
}

var (
	masterSlave   = Model{Name: "MasterSlave", Serving: []string{"MASTER", "SLAVE"}, Leaders: 1}
	leaderStandby = Model{Name: "LeaderStandby", Serving: []string{"LEADER", "STANDBY"}, Leaders: 1}
	onlineOffline = Model{Name: "OnlineOffline", Serving: []string{"ONLINE"}}
	pinotSegment  = Model{Name: "SegmentOnlineOfflineStateModel", Serving: []string{"ONLINE", "CONSUMING"}}
	schemata      = Model{Name: "STORAGE_DEFAULT_SM_SCHEMATA", Serving: []string{"MASTER"}, Everywhere: true}
	// twoLeaders is not one of Helix's own. It has a bound other than one.
	twoLeaders = Model{Name: "TwoLeaders", Serving: []string{"LEADER", "STANDBY"}, Leaders: 2}
)

func (m Model) top() string { return m.Serving[0] }

// follower is the state of a serving replica that does not lead.
func (m Model) follower() string {
	if m.Leaders == 0 {
		return m.top()
	}
	return m.Serving[1]
}

func (Model) holds(state string) bool { return state != absent }

func (m Model) serves(state string) bool { return slices.Contains(m.Serving, state) }

func (m Model) leads(state string) bool { return m.Leaders > 0 && state == m.top() }
