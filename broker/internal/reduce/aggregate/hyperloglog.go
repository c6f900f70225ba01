package aggregate

import (
	"encoding/binary"
	"encoding/hex"
	"math"
	"slices"

	"github.com/strand/strand/broker/internal/query"
)

const (
	defaultLog2m = 8
	maxLog2m     = 30
	// maxRawLog2m bounds the empty sketch that is written when no server sends one.
	maxRawLog2m = 16

	registerBits     = 5
	registersPerWord = 6
)

// hyperLogLog reads DISTINCTCOUNTHLL(x) or DISTINCTCOUNTHLL(x, log2m).
func (c call) hyperLogLog() (*Function, error) {
	if len(c.Args) > 2 {
		return nil, c.invalid("it takes at most two arguments")
	}
	if _, err := c.intSetting(1, defaultLog2m); err != nil {
		return nil, err
	}
	f := ofObjects(query.Long, 2, hyperLogLog{})
	f.Label = c.label()
	return f, nil
}

// rawHyperLogLog reads DISTINCTCOUNTRAWHLL, whose result is the sketch in hex.
func (c call) rawHyperLogLog() (*Function, error) {
	estimate, err := c.hyperLogLog()
	if err != nil {
		return nil, err
	}
	log2m, _ := c.intSetting(1, defaultLog2m) // It has just been checked.
	if log2m < 0 || log2m > maxRawLog2m {
		return nil, c.unsupported()
	}
	f := ofObjects(query.String, 5, rawHyperLogLog{emptyLog2m: log2m})
	f.Label, f.Compared = estimate.Label, estimate
	return f, nil
}

// A hyperLogLog is the state of DISTINCTCOUNTHLL. Its form is that of Java's
// stream-lib, which no well-kept Go library reads.
type hyperLogLog struct {
	// registers has 2^log2m of them, or none until a share has a value.
	registers []uint8
	log2m     int
}

func (h *hyperLogLog) reset() { h.registers = h.registers[:0] }

func (h *hyperLogLog) add(s Share) error {
	o, err := openKind(s, kindHyperLogLog)
	if err != nil {
		return err
	}
	log2m, words := o.Int(), o.Sized()
	if log2m < 0 || log2m > maxLog2m || len(words) != 4*wordCount(log2m) {
		return o.malformed()
	}
	if !slices.ContainsFunc(words, func(b byte) bool { return b != 0 }) {
		// A column of stored sketches has its own size, but a server with no rows sends the query's.
		return o.close()
	}
	if len(h.registers) == 0 {
		h.resize(log2m)
	}
	if log2m != h.log2m {
		return query.Errorf(query.MergeFailed, "servers sent HyperLogLogs of log2m %d and %d", h.log2m, log2m)
	}
	for six := range slices.Chunk(h.registers, registersPerWord) {
		word := binary.BigEndian.Uint32(words)
		words = words[4:]
		for i := range six {
			six[i] = max(six[i], uint8(word%(1<<registerBits)))
			word >>= registerBits
		}
	}
	return o.close()
}

func wordCount(log2m int) int {
	return 1<<log2m/registersPerWord + 1
}

func (h *hyperLogLog) resize(log2m int) {
	h.log2m = log2m
	h.registers = append(h.registers[:0], make([]uint8, 1<<log2m)...)
}

func (h *hyperLogLog) result() query.Value {
	if len(h.registers) == 0 {
		return query.LongValue(0)
	}
	var harmonic, zeros float64
	for _, register := range h.registers {
		harmonic += 1 / float64(uint64(1)<<register)
		if register == 0 {
			zeros++
		}
	}
	m := float64(len(h.registers))
	estimate := bias(m) * m * m * (1 / harmonic)
	// A small count is better told from the registers that are unused. If none
	// is, Pinot divides by zero and answers with the greatest LONG.
	if estimate <= 2.5*m && zeros > 0 {
		estimate = m * math.Log(m/zeros)
	}
	return query.LongValue(int64(math.Round(estimate)))
}

// bias returns the factor that the algorithm's paper calls alpha.
func bias(m float64) float64 {
	switch m {
	case 16:
		return 0.673
	case 32:
		return 0.697
	case 64:
		return 0.709
	default:
		return 0.7213 / (1 + 1.079/m)
	}
}

type rawHyperLogLog struct {
	hyperLogLog
	emptyLog2m int
}

func (h *rawHyperLogLog) result() query.Value {
	if len(h.registers) == 0 {
		h.resize(h.emptyLog2m)
	}
	form := binary.BigEndian.AppendUint32(nil, uint32(h.log2m))
	form = binary.BigEndian.AppendUint32(form, uint32(4*wordCount(h.log2m)))
	for six := range slices.Chunk(h.registers, registersPerWord) {
		var word uint32
		for i, register := range six {
			word |= uint32(register) << (registerBits * i)
		}
		form = binary.BigEndian.AppendUint32(form, word)
	}
	return query.StringValue(hex.EncodeToString(form))
}
