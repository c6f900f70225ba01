package federation_test

import (
	"io/fs"
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/federation"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/testkit/testenv"
	"github.com/strand/strand/participant"
	"github.com/strand/strand/routing"
)

// failEachWay fails in another way at each of its first three calls, and then succeeds.
func failEachWay(calls *atomic.Int64) error {
	switch calls.Add(1) {
	case 1:
		panic("oops")
	case 2:
		runtime.Goexit()
	case 3:
		return (*fs.PathError)(nil)
	}
	return nil
}

func TestAFaultInSettingUpASecondaryIsOneFailedAttempt(t *testing.T) {
	t.Parallel()
	var options, participants atomic.Int64
	b := logSite(t, "east").broker(remotes(logSite(t, "west")),
		federation.WithClientOptions(func(federation.Remote) ([]helix.Option, error) {
			return nil, failEachWay(&options)
		}),
		federation.WithParticipant(func(federation.Remote, *routing.ClusterRouter) (*participant.Participant, error) {
			return nil, failEachWay(&participants)
		}),
		federation.WithHooks(federation.Hooks{Planned: func(*routing.Coverage, error) { panic("oops") }}))
	b.reaches(strictly, "east/a[s1] west/a[s1]")
	testenv.Eventually(t, func() bool { return participants.Load() == 4 }, "the participant is asked for again")
}

func TestClientOptionsThatBlockDoNotHoldUpClose(t *testing.T) {
	t.Parallel()
	asked, release := make(chan struct{}), make(chan struct{})
	defer close(release)
	b := logSite(t, "east").broker(remotes(logSite(t, "west")),
		federation.WithClientOptions(func(federation.Remote) ([]helix.Option, error) {
			close(asked)
			<-release
			return nil, nil
		}))
	<-asked
	require.NoError(t, b.Close())
}
