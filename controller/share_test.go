package controller_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/controller"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/message"
)

// obeyUntil plays instance a, which leaves the stuck messages in its queue. It returns the
// longest that the queue has been.
func (r *rig) obeyUntil(what string, stuck func(message.Message) bool, done func() bool) (longest int) {
	r.Helper()
	r.await(what, func() bool {
		queue := r.queue("a")
		longest = max(longest, len(queue))
		for _, m := range slices.DeleteFunc(queue, stuck) {
			r.store(m)
			r.discard(m)
		}
		return done()
	})
	return longest
}

func TestStuckMessagesLeaveRoomForOthers(t *testing.T) {
	const limit = 20
	for stuckAt, capAndReserve := range map[string]int{helix.Slave: 2 * limit, helix.Master: 3 * limit} {
		t.Run("stuck on the way to "+stuckAt, func(t *testing.T) {
			r := emptyRig(t, "a")
			r.ideal("bad", helix.SemiAuto, "MasterSlave", slices.Repeat([][]string{{"a"}}, 5*limit))
			r.start("c", controller.WithMaxPending(limit))
			stuck := func(m message.Message) bool { return m.Resource == "bad" && m.To == stuckAt }
			r.obeyUntil("a full queue", stuck, func() bool {
				r.settle()
				queue := r.queue("a")
				return len(queue) >= limit && len(slices.DeleteFunc(queue, stuck)) == 0
			})

			r.ideal("db", helix.SemiAuto, "MasterSlave", slices.Repeat([][]string{{"a"}}, 3))
			longest := r.obeyUntil("the other resource", stuck, func() bool {
				return r.view("db")["db_2"]["a"] == helix.Master
			})
			require.LessOrEqual(t, longest, capAndReserve)
		})
	}
}

func TestStuckLoadsLeaveRoomForTheirResourcesDrop(t *testing.T) {
	r := emptyRig(t, "a")
	r.table("db", 30, "a")
	r.report("a", "db", 5)
	r.start("c", controller.WithMaxPending(20))
	r.awaitQueue("a", 20)
	r.zk.Delete("/demo/IDEALSTATES/db")
	isLoad := func(m message.Message) bool { return m.To == helix.Online }
	r.obeyUntil("the drop", isLoad, func() bool { return len(r.get(r.statePath("a", "db")).Maps) == 0 })
}

func TestQueueStaysBoundedHoweverManyResourcesAreStuck(t *testing.T) {
	r := emptyRig(t, "a")
	for i := range 15 {
		r.table(fmt.Sprint("db", i), 10, "a")
	}
	r.start("c", controller.WithMaxPending(5))
	r.awaitQueue("a", 10)
	r.settle()
	require.Len(t, r.queue("a"), 10)
}

func TestBacklogThatAnotherLeftLeavesRoomForOthers(t *testing.T) {
	r := emptyRig(t, "a")
	for i := range 50 { // Java's controller has no cap.
		m := message.Transition(message.Message{
			Target: "a", TargetSession: r.sessions["a"], Model: "OnlineOffline",
			Resource: "gone", Partition: fmt.Sprint("gone_", i), From: helix.Offline, To: helix.Online,
		})
		r.put("INSTANCES/a/MESSAGES/"+m.ID, m)
	}
	r.table("db", 3, "a")
	r.start("c", controller.WithMaxPending(5))
	r.settle()
	require.Len(t, r.queue("a"), 51)
}

func TestOneResourcesFailOversFillTwiceTheCap(t *testing.T) {
	const limit = 5
	r := emptyRig(t, "a")
	for _, resource := range []string{"big", "db"} {
		r.ideal(resource, helix.SemiAuto, "MasterSlave", slices.Repeat([][]string{{"a"}}, 5*limit))
	}
	r.start("c", controller.WithMaxPending(limit))
	isPromotion := func(m message.Message) bool { return m.Resource == "big" && m.To == helix.Master }
	r.obeyUntil("the other resource", isPromotion, func() bool {
		r.settle()
		return len(r.view("db")) == 5*limit && len(slices.DeleteFunc(r.queue("a"), isPromotion)) == 0
	})
	require.Len(t, r.queue("a"), 2*limit)
	for _, replicas := range r.view("db") {
		require.Equal(t, helix.Master, replicas["a"])
	}
}
