package cli

import (
	"os"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/strand/strand/cmd/strand/internal/console"
)

// defaultLogLevel is the annotation of a command that logs without being asked.
const defaultLogLevel = "default log level"

func newLogger(level string) (*zap.Logger, error) {
	least, err := zapcore.ParseLevel(level)
	if err != nil {
		return nil, usagef("--log-level: %w", err)
	}
	encoder := zapcore.NewConsoleEncoder(zap.NewDevelopmentEncoderConfig())
	output := zapcore.Lock(zapcore.AddSync(console.EscapeJSON(os.Stderr)))
	return zap.New(zapcore.NewCore(encoder, output, least)), nil
}
