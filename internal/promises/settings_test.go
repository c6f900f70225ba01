package promises_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/internal/helix/rules"
)

const (
	settingsPage = "../../docs/settings.md"
	// generatedMark is the last line of the page that is written by hand.
	generatedMark = "<!-- The rest is generated from internal/helix/rules: " +
		"go test ./internal/promises -run TestSettingsPage -update -->\n"
)

func TestSettingsPage(t *testing.T) {
	page, err := os.ReadFile(settingsPage)
	require.NoError(t, err)
	introduction, tables, marked := strings.Cut(string(page), generatedMark)
	require.True(t, marked, "the page lacks the line %s", generatedMark)
	if *update {
		tables = settingsTables()
		require.NoError(t, os.WriteFile(settingsPage, []byte(introduction+generatedMark+tables), 0o644))
	}
	require.Equal(t, settingsTables(), tables, "the page is out of date: run this test with -update")
}

func settingsTables() string {
	var page strings.Builder
	for _, kind := range rules.RecordKinds() {
		fmt.Fprintf(&page, "\n## The %s\n\n", kind)
		page.WriteString("| Field | Value | Treatment | Meaning | Only in |\n|---|---|---|---|---|\n")
		for s := range rules.Settings(kind) {
			fmt.Fprintf(&page, "| `%s` | %s | %s | %s | %s |\n",
				s.Name, describeValue(s.Value), describeTreatment(s), s.Meaning, describeOrigin(s))
		}
	}
	return page.String()
}

func describeValue(v rules.Value) string {
	var forms []string
	switch v.Type {
	case rules.Choice:
	case rules.Count:
		forms = append(forms, "count of "+v.Unit)
	default:
		forms = append(forms, string(v.Type))
	}
	for _, choice := range v.Choices {
		if choice == "" {
			forms = append(forms, "empty")
		} else {
			forms = append(forms, "`"+choice+"`")
		}
	}
	text := strings.Join(forms, " or ")
	if len(v.Keys) > 0 {
		text += ", by `" + strings.Join(v.Keys, "`, `") + "`"
	}
	if v.Shape == rules.SimpleField {
		return text
	}
	return string(v.Shape) + ": " + text
}

func describeTreatment(s rules.Setting) string {
	switch {
	case s.OnlyWith != "":
		return fmt.Sprintf("%s with %s", s.Treatment, s.OnlyWith)
	case s.SomeValuesNeedJava():
		return fmt.Sprintf("%s, or %s", s.Treatment, rules.NeedsJava)
	default:
		return string(s.Treatment)
	}
}

func describeOrigin(s rules.Setting) string {
	switch {
	case len(s.Versions) == 0:
		return string(s.Origin)
	case slices.Equal(s.Versions, rules.HelixVersions()):
		return ""
	default:
		return strings.Join(s.Versions, ", ")
	}
}
