package rules_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules"
)

func TestAPatternThatRepeatsTooMuchMatchesEverything(t *testing.T) {
	for pattern, small := range map[string]bool{"[a-z]{1,255}": true, strings.Repeat("a{1000}", 100): false} {
		r := helix.NewRecord("MESSAGE_CONSTRAINT")
		r.Maps["c"] = map[string]string{"CONSTRAINT_VALUE": "1", string(rules.PerResource): pattern}
		constraints, err := rules.ParseConstraints(r)
		require.Equal(t, small, err == nil, "%v", err)
		require.Equal(t, small, !constraints[0].Patterns[rules.PerResource].MatchString("7"))
	}
}
