package main

import (
	"context"
	"fmt"
	"time"

	"github.com/strand/strand/examples/dataservice/client"
	"github.com/strand/strand/helix"
)

// commandTimeout is long enough for a dead master to be replaced.
const commandTimeout = 30 * time.Second

func runGet(ctx context.Context, cluster *helix.Cluster, key string) error {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	store, err := client.Open(ctx, cluster)
	if err != nil {
		return err
	}
	defer store.Close()
	value, err := store.Get(ctx, key)
	if err != nil {
		return err
	}
	_, err = fmt.Printf("%s\n", value)
	return err
}

func runPut(ctx context.Context, cluster *helix.Cluster, key, value string) error {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	store, err := client.Open(ctx, cluster)
	if err != nil {
		return err
	}
	defer store.Close()
	return store.Put(ctx, key, []byte(value))
}
