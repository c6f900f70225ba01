package spelling_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/strand/strand/internal/spelling"
)

func TestASlipIsToldFromTheNextNameOfASeries(t *testing.T) {
	names := []string{"a_7001", "node_1", "Server_hosta_8098", "ssd"}
	for typed, want := range map[string]string{
		"A_7001": "a_7001", "a:7001": "a_7001", "a": "a_7001", "a_701": "a_7001", "a_70011": "a_7001",
		"ndoe_1": "node_1", "node1": "node_1", "Sever_hosta_8098": "Server_hosta_8098", "sdd": "ssd",

		"b_7001": "", "a_7002": "", "a_7010": "", "node_2": "", "node_10": "", "node": "",
		"Server_hostb_8098": "", "Broker_hosta_8098": "", "hdd": "", "": "", "_": "",
	} {
		got, isSlip := spelling.Slip(typed, names)
		assert.Equal(t, want, got, typed)
		assert.Equal(t, want != "", isSlip, typed)
	}
}
