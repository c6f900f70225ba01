package clusterfile_test

import (
	"encoding/binary"
	"fmt"
	"os"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/cmd/strand/internal/clusterfile"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
)

func inUTF16(order binary.AppendByteOrder, text string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

// replaced makes each replacement once, and wants each to apply.
func replaced(t *testing.T, text string, pairs ...string) string {
	for i := 0; i < len(pairs); i += 2 {
		require.Contains(t, text, pairs[i])
		text = strings.Replace(text, pairs[i], pairs[i+1], 1)
	}
	return text
}

func TestFilesAsPeopleSaveThemMakeTheSameCluster(t *testing.T) {
	clean := shop(t)
	file, err := clusterfile.Read("f.yaml", strings.NewReader(clean))
	require.NoError(t, err)
	tree, err := clusterfile.Tree(file.Definition)
	require.NoError(t, err)
	asJSON, err := json.Marshal(tree, jsontext.WithIndent("\t"))
	require.NoError(t, err)

	server := helixtest.NewServer(t)
	for name, text := range map[string]string{
		"clean":            clean,
		"BOM":              "\ufeff" + clean,
		"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":               strings.ReplaceAll(clean, "\n", "\r"),
		"UTF-16LE":         inUTF16(binary.LittleEndian, clean),
		"UTF-16BE":         inUTF16(binary.BigEndian, clean),
		"JSON":             string(asJSON),
		"no last newline":  strings.TrimSpace(clean),
		"blank lines":      strings.ReplaceAll(clean, "\n", " \t\n\n"),
		"comments":         "# Shop\n" + strings.ReplaceAll(clean, "\n", " # why\n"),
		"document markers": "---\n" + clean + "...\n---\n",
		"no format":        replaced(t, clean, "format: 1\n", ""),
		"implied values": replaced(t, clean, "      MIN_ACTIVE_REPLICAS: 1\n", "", "    mode: FULL_AUTO\n", "",
			"    partitions: 2\n    replicas: 2\n", "", "      - {name: DROPPED}\n", ""),
		"letter case": replaced(t, clean, "resources", "Resources", "replicas", "REPLICAS", "FULL_AUTO", "full-auto",
			"DELAY_REBALANCE_TIME", "delay_rebalance_time", "copyOf", "copy-of",
			"count: R", "count: r", ": WARM}", ": warm}"),
		"flags": replaced(t, clean, `"no"`, "no", "ENABLED: true", "ENABLED: yes", "DISABLED: false", "DISABLED: Off",
			"required: true", "required: Y"),
		"numbers": replaced(t, clean, "partitions: 10", "partitions: 010", "replicas: 2", `replicas: "2"`,
			"10m", "600000", "1h30m", "90 min", "2s", "2 seconds"),
	} {
		c := connect(t, server, name)
		_, err := c.apply(text)
		require.NoError(t, err, name)
		assert.Equal(t, clean, c.export(), name)
		c.requireNoChange(text)
	}
}

func TestAMistakeIsNamedWithItsLine(t *testing.T) {
	clean := shop(t)
	// The mistake is on the last line of what replaces the text.
	cases := []struct{ text, by, want string }{
		{"format: 1", "format: 2", "this build reads 1"},
		{"resources:", "resorces:", `no key "resorces"; did you mean resources?`},
		{"replicas: 2", "replcas: 2", `locks has no key "replcas"; did you mean replicas?`},
		{"replicas: 2", "colour: 2", "its keys are config, mode"},
		{"replicas: 2", "replicas: 2\n    Replicas: 3", `"Replicas" is given twice, first on line 36`},
		{"  locks:", "  cache:", `"cache" is given twice`},
		{"replicas: 2", "replicas: [2]", "it is a list, and should be one value"},
		{"replicas: 2", "replicas:", "it has no value"},
		{"replicas: 2", "replicas: 2.0", "not a whole number"},
		{"partitions: 10", "partitions: 1e3", `"1e3" is not a whole number`},
		{"partitions: 10", "partitions: 0x10", "not a whole number"},
		{"partitions: 10", "partitions: 1,000", "not a whole number"},
		{"partitions: 10", "partitions: 99999999", "is not from 0 to"},
		{"tags: [ssd]", "tags: ssd, big", "should be a list"},
		{"tags: [ssd]", "tags: [null]", "put it in quotes"},
		{"tags: [ssd]", "tags: [“ssd”]", "curly quotes"},
		{"tags: [ssd]", "tags: [ssd\u200b]", "does not show"},
		{"  owner:", "  \u00a0owner:", "does not show"},
		{"tags: [ssd]", "tags: !!set {ssd}", "is a YAML tag"},
		{"tags: [ssd]", "tags: &t [ssd]\n    zone: *t", "is an alias"},
		{"    replicas: 2", "\treplicas: 2", "indented with a tab"},
		{"format: 1", "format:\u00a01", "no-break space"},
		{"format: 1\n", "```yaml", "code fence"},
		{"tags: [ssd]", "tags: [ssd", "not YAML"},
		{"MIN_ACTIVE_REPLICAS: 1", "mode: SEMI_AUTO", "belongs beside settings, so indent it less"},
		{"    partitions: 10", "   partitions: 10", "not YAML"},
		{"Zoë", "Zo\xeb", "not YAML"},
		{"rolling 2.0 back", "why: rollback", "not YAML"},
		{"holds:", "---\nholds:", "a second document"},
		{"FULL_AUTO", "FUL_AUTO", "did you mean FULL_AUTO?"},
		{"queryTimeout: 2s", "queryTimeout: 2", "not a length of time"},
		{"required: true", "required: maybe", "not true or false"},
		{"revision: 0\n    reason", "reason", "needs the key revision"},
		{"count: R", "count: 0", "from 1 up, R or N"},
		{"- WARM-OFFLINE", "- WARM-OFLINE", `no state "OFLINE"; did you mean OFFLINE?`},
		// Admin finds the rest.
		{"revision: 0", "revision: -1", "is not from 0 to"},
		{"partitions: 10\n    replicas: 2", "partitions: 10\n    replicas: -1", "-1 replicas"},
		{"MONITORING_DISABLED: false", "REBALANCE_DELAY: 5m", "only the ideal state's is read"},
		{"10m", "10 parsecs", "DELAY_REBALANCE_TIME: invalid argument: \"10 parsecs\" is not a length of time"},
		{"DELAY_REBALANCE_TIME", "DELAY_REBALNCE_TIME", "did you mean DELAY_REBALANCE_TIME?"},
		{"FAULT_ZONE_TYPE: zone", "fault_zone_type: zoen", "did you mean zone?"},
		{"MIN_ACTIVE_REPLICAS: 1", "min-active-replicas: 3", "MIN_ACTIVE_REPLICAS"},
		{"INSTANCE_GROUP_TAG: ssd", "INSTANCE_GROUP_TAG: sdd", "did you mean ssd?"},
		{"zone=west,host=b", "zoen=west,host=b", "lacks the level zone"},
		{"[b_7001, a_7001]", "[b_7001, a_7002]", "did you mean a_7001?"},
		{"[b_7001, a_7001]", "[b_7001]", "1 instance for 2 replicas"},
		{"locks_1:", "lock_1:", "not among the resource's partitions"},
		{": WARM}", ": WRAM}", "did you mean WARM?"},
		{"model: MasterSlave", "model: MasterSlaev", "did you mean MasterSlave?"},
	}
	c := connect(t, helixtest.NewServer(t), "shop")
	for _, m := range cases {
		above, _, _ := strings.Cut(clean, m.text)
		line := 1 + strings.Count(above+m.by, "\n")
		text := replaced(t, clean, m.text, m.by)
		saved := []string{text, strings.ReplaceAll(text, "\n", "\r\n")}
		for _, text := range saved {
			_, err := c.apply(text)
			require.ErrorIs(t, err, helix.ErrInvalid, m.by)
			assert.Regexp(t, fmt.Sprintf(`^f\.yaml:%d: `, line), err.Error(), m.by)
			assert.ErrorContains(t, err, m.want, m.by)
		}
	}
	assert.Zero(t, c.server.Stats().Writes)

	for _, order := range []binary.AppendByteOrder{binary.LittleEndian, binary.BigEndian} {
		_, err := c.apply(inUTF16(order, replaced(t, clean, "    partitions: 10", "   partitions: 10")))
		assert.ErrorContains(t, err, "f.yaml:43: this is not YAML")
	}
}

func TestAFileThatSaysNothingIsRefused(t *testing.T) {
	for _, text := range []string{"", "\ufeff", "# To do\n", "---\n", "{}", "format: 1\nresources:\n", "[]", "text"} {
		_, err := clusterfile.Read("f.yaml", strings.NewReader(text))
		require.ErrorIs(t, err, helix.ErrInvalid, text)
		assert.ErrorContains(t, err, "f.yaml:1: ", text)
	}
}

func TestAnExportThatIsCutShortCannotPrune(t *testing.T) {
	clean := shop(t)
	for size := range strings.Index(clean, "models:") + len("models:\n") {
		file, err := clusterfile.Read("f.yaml", strings.NewReader(clean[:size]))
		if err == nil {
			err = file.CheckWhole()
		}
		require.ErrorIs(t, err, helix.ErrInvalid, clean[:size])
	}

	file, err := clusterfile.Read("f.yaml", strings.NewReader(
		"{settings: {}, instances: unmanaged, resources: {}, holds: {}, secondaries: {}, models: {}}"))
	require.NoError(t, err)
	require.NoError(t, file.CheckWhole())
	assert.Nil(t, file.Definition.Instances)
	assert.NotNil(t, file.Definition.Resources)
}

// endless never ends, so only a reader with a limit comes back from it.
type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestHugeFilesAreRefused(t *testing.T) {
	_, err := clusterfile.Read("f.yaml", endless{})
	require.ErrorIs(t, err, helix.ErrTooLarge)

	var doubling strings.Builder
	doubling.WriteString("settings:\n  a0: &a0 [x, x]\n")
	for i := range 100 {
		fmt.Fprintf(&doubling, "  a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	_, err = clusterfile.Read("f.yaml", strings.NewReader(doubling.String()))
	require.ErrorContains(t, err, "f.yaml:3: *a0 is an alias")

	_, err = clusterfile.Read("f.yaml", strings.NewReader(strings.Repeat("[", 1<<20)))
	require.ErrorContains(t, err, "f.yaml:1: this is not YAML: exceeded max depth")
}

func TestTheManualsFileIsItsOwnExport(t *testing.T) {
	page, err := os.ReadFile("../../../../docs/cluster-file.md")
	require.NoError(t, err)
	_, rest, _ := strings.Cut(strings.ReplaceAll(string(page), "\r\n", "\n"), "```yaml\n")
	file, _, _ := strings.Cut(rest, "```")
	c := connect(t, helixtest.NewServer(t), "shop")
	_, err = c.apply(file)
	require.NoError(t, err)
	assert.Equal(t, file, c.export())
}

func TestASectionThatADefinitionLacksIsWrittenAsUnmanaged(t *testing.T) {
	written, err := clusterfile.Marshal(admin.Definition{Holds: map[string]admin.HoldDefinition{}})
	require.NoError(t, err)
	file, err := clusterfile.Read("f.yaml", strings.NewReader(string(written)))
	require.NoError(t, err)
	assert.NoError(t, file.CheckWhole())
	assert.Equal(t, admin.Definition{Holds: map[string]admin.HoldDefinition{}}, file.Definition)
}
