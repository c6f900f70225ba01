// Package pinot reads and writes the records that Apache Pinot keeps in a Helix
// cluster, and has its state models, time formats and partition functions.
//
// Each kind of record has a path in the property store, a Parse function and an
// Apply method:
//
//	store, path := cluster.PropertyStore(), pinot.TableConfigPath("logs_OFFLINE")
//	config, err := helix.Get(ctx, store, path, pinot.ParseTableConfig)
//	config.Selector = pinot.ReplicaGroup
//	err = store.Update(ctx, path, config.Apply)
//
// Apply changes only what differs between the value and the record, so fields
// and JSON members that this package does not know survive. An error of a Parse
// function wraps [helix.ErrBadRecord] and names the field.
//
// Everything here is a plain value that never talks to ZooKeeper. Time zones
// come from [time.LoadLocation]: a program that runs without a zone database
// imports time/tzdata.
package pinot
