package message

// The types of message that only a controller gets.
const (
	// TypeController asks for nothing but an answer.
	TypeController = "CONTROLLER_MSG"
	// TypeErrorReport is a participant's request to be disabled, in whole or in part.
	TypeErrorReport = "PARTICIPANT_ERROR_REPORT"
)

// FieldAction says what an error report asks for.
const FieldAction = "ActionOnError"

// The values of [FieldAction].
const (
	DisableInstance  = "DISABLE_INSTANCE"
	DisablePartition = "DISABLE_PARTITION"
)
