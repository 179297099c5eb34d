// Package telemetry sets up a worker's logs, metrics, health checks and traces.
package telemetry

import (
	"log/slog"
	"os"

	"go.uber.org/zap"
	"go.uber.org/zap/exp/zapslog"
	"go.uber.org/zap/zapcore"

	"github.com/toolloop/toolloop/internal/app/display"
)

// NewLogger returns a zap logger on stderr behind slog's interface, which is what
// Temporal and our libraries take.
func NewLogger(level zapcore.Level, asJSON bool) *slog.Logger {
	settings := zap.NewProductionEncoderConfig()
	settings.EncodeTime = zapcore.RFC3339NanoTimeEncoder
	settings.EncodeDuration = zapcore.StringDurationEncoder
	encoder := zapcore.NewJSONEncoder(settings)
	if !asJSON {
		settings.EncodeTime = zapcore.TimeEncoderOfLayout("15:04:05")
		encoder = zapcore.NewConsoleEncoder(settings)
	}
	core := zapcore.NewCore(encoder, zapcore.Lock(visibleWriter{os.Stderr}), level)
	const never = slog.LevelError + 1
	return slog.New(zapslog.NewHandler(core, zapslog.AddStacktraceAt(never)))
}

// visibleWriter escapes what zap leaves raw in a field, such as bidi controls.
type visibleWriter struct{ *os.File }

func (w visibleWriter) Write(entry []byte) (int, error) {
	_, err := w.WriteString(display.EscapeJSON(string(entry)))
	return len(entry), err
}
