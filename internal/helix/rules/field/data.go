package field

// Unfilled is Strand's key of one partition's map in a current state. It marks a replica
// that has never had the partition's data, as after a first load that failed.
const Unfilled = "STRAND_UNFILLED"
