package history

import (
	"math"
	"time"

	"github.com/anishathalye/porcupine"
)

// register is one key. Its state is the value, and each operation's input its Op.
var register = porcupine.Model{
	Init: func() any { return "" },
	Step: func(state, input, _ any) (bool, any) {
		op := input.(Op)
		if op.Put {
			return true, op.Value
		}
		return op.Value == state, state
	},
}

// checkLinearizable judges one key. A history is linearizable if each key's is.
func checkLinearizable(key string, ops []Op, limit time.Duration) []Violation {
	switch porcupine.CheckOperationsTimeout(register, operations(ops), limit) {
	case porcupine.Ok:
		return nil
	case porcupine.Illegal:
		return []Violation{violation(Linearizable, "no order explains the %d calls on %s", len(ops), key)}
	default:
		return []Violation{violation(Linearizable, "no verdict on %s within %v", key, limit)}
	}
}

// operations gives a put that failed no end, since it may take effect at any later
// time. If nobody read its value it can always go last, so it is left out: each such
// put would double the search.
func operations(ops []Op) []porcupine.Operation {
	read := map[string]bool{}
	for _, op := range ops {
		if !op.Put && op.Err == "" {
			read[op.Value] = true
		}
	}
	var kept []porcupine.Operation
	for _, op := range ops {
		switch {
		case op.Err == "":
			kept = append(kept, porcupine.Operation{Input: op, Call: int64(op.Call), Return: int64(op.Return)})
		case op.Put && read[op.Value]:
			kept = append(kept, porcupine.Operation{Input: op, Call: int64(op.Call), Return: math.MaxInt64})
		}
	}
	return kept
}
