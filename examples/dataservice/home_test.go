package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNodesThatShareARootKeepTheirOwnHomes(t *testing.T) {
	root := t.TempDir()
	claim := func() home {
		h, err := claimHome("127.0.0.1:0", root)
		require.NoError(t, err)
		t.Cleanup(func() { h.listener.Close() })
		return h
	}
	first, second := claim(), claim()
	assert.NotEqual(t, first.dir, second.dir)
	_, err := claimHome(first.listener.Addr().String(), root)
	assert.ErrorContains(t, err, "in use")

	require.NoError(t, second.listener.Close())
	again := claim()
	assert.Equal(t, second.id, again.id)
	assert.Equal(t, second.dir, again.dir)
}

func TestAddressWithoutAHostIsRefused(t *testing.T) {
	_, err := claimHome(":0", t.TempDir())
	assert.ErrorContains(t, err, "no host")
}
