package diagnose_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/diagnose"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/testkit/testenv"
)

func TestNeedsJavaIsCriticalUnlessJavaLeads(t *testing.T) {
	env := testenv.New(t, "master-slave-semi-auto")
	job := helix.NewRecord("flow_job")
	job.Simple["WorkflowID"] = "flow"
	env.Write("CONFIGS/RESOURCE", job)
	require.Empty(t, examine(t, env, time.Now()).Problems)

	require.NoError(t, env.Cluster.Store().Update(testenv.Context(t), "CONTROLLER/LEADER", func(r *helix.Record) error {
		r.Simple["STRAND_PLACEMENT"] = rules.Placement
		return nil
	}))
	report := examine(t, env, time.Now())
	require.Equal(t, diagnose.Critical, report.Health)
	require.Equal(t, []string{"critical: the cluster needs a Java controller, and none has taken the lead"},
		summaries(report))
	require.Equal(t, diagnose.NeedsJava, report.Problems[0].Kind)
	require.Equal(t, []string{"flow_job is a workflow or job of the Task framework"}, report.Problems[0].Examples)
}
