package embedded

import (
	"errors"
	"fmt"
	"os"
	"sync/atomic"

	"go.temporal.io/server/common/log"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// serverLog passes Temporal's errors on, and decides what a fatal one does.
// Temporal's lower levels describe a healthy server, in hundreds of lines.
type serverLog struct {
	logger   log.Logger
	catching atomic.Bool
	muted    atomic.Bool
}

func newServerLog(to *zap.Logger) *serverLog {
	l := new(serverLog)
	filter := zap.WrapCore(func(core zapcore.Core) zapcore.Core { return errorsOnly{core, &l.muted} })
	l.logger = log.NewZapLogger(to.WithOptions(filter, zap.WithFatalHook(l)))
	return l
}

// mute is for stopping, when each service reports that the others have gone, and
// one that had not yet begun to serve calls that fatal.
func (l *serverLog) mute() { l.muted.Store(true) }

// catchFatal returns what f logs as fatal as an error. That is how Temporal
// reports a port that was taken since we checked it.
func (l *serverLog) catchFatal(f func() error) (err error) {
	l.catching.Store(true)
	defer func() {
		l.catching.Store(false)
		switch r := recover().(type) {
		case nil:
		case fatalError:
			err = r.error
		default:
			panic(r)
		}
	}()
	return f()
}

type fatalError struct{ error }

// OnWrite runs after a fatal entry, and must not return.
func (l *serverLog) OnWrite(entry *zapcore.CheckedEntry, fields []zapcore.Field) {
	if l.catching.Load() {
		panic(fatalError{describe(entry.Message, fields)})
	}
	os.Exit(1)
}

func describe(message string, fields []zapcore.Field) error {
	for _, field := range fields {
		if cause, ok := field.Interface.(error); ok {
			return fmt.Errorf("%s: %w", message, cause)
		}
	}
	return errors.New(message)
}

// errorsOnly stays enabled whatever it wraps: Temporal asks before it logs, and
// carries on past a fatal error that nobody listens to.
type errorsOnly struct {
	zapcore.Core
	muted *atomic.Bool
}

func (c errorsOnly) Enabled(level zapcore.Level) bool {
	return level >= zap.ErrorLevel && !c.muted.Load()
}

func (c errorsOnly) With(fields []zapcore.Field) zapcore.Core {
	return errorsOnly{zapcore.NewLazyWith(c.Core, fields), c.muted}
}
