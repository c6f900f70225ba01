package reduce

import (
	"context"
	"unsafe"
)

const (
	// reserveBatch is how many bytes may be in use before they are reported.
	reserveBatch = 64 << 10
	// checkInterval is how many steps may pass between looks at the context.
	checkInterval = 1 << 10
)

// A meter holds one merge to its limits of memory and time.
type meter struct {
	ctx     context.Context
	reserve func(bytes int) error

	unreported, unchecked int
}

// take accounts for bytes of memory.
func (m *meter) take(bytes int) error {
	m.unreported += bytes
	if m.unreported < reserveBatch {
		return nil
	}
	return m.report()
}

func (m *meter) report() error {
	bytes := m.unreported
	m.unreported = 0
	if err := m.ctx.Err(); err != nil {
		return err
	}
	return m.reserve(bytes)
}

// step accounts for n small steps of work.
func (m *meter) step(n int) error {
	m.unchecked += n
	if m.unchecked < checkInterval {
		return nil
	}
	m.unchecked = 0
	return m.ctx.Err()
}

// allocate returns a slice of n zero values, if there is room for it.
func allocate[T any](m *meter, n int) ([]T, error) {
	var element T
	if err := m.take(n * int(unsafe.Sizeof(element))); err != nil {
		return nil, err
	}
	return make([]T, n), nil
}
