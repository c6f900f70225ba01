package field

// Unfilled is Strand's key of one partition's map in a current state. It marks a replica
// that has never had the partition's data, as after a first load that failed.
const Unfilled = "STRAND_UNFILLED"

// HandedOff is Strand's map in an instance config. It has a [HandedOffKey] for each
// partition that the participant disabled by itself, and is to enable again.
const HandedOff = "strandHandedOff"

// HandedOffKey joins two names with a slash, which no resource's name holds.
func HandedOffKey(resource, partition string) string { return resource + "/" + partition }

// Led is Strand's key of one partition's map in a current state. It marks a replica that
// has led, which is the only sign of who has the latest data where no controller records that.
const Led = "STRAND_LED"
