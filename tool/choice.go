package tool

import (
	"context"
	"encoding/json"
	"reflect"
	"slices"
)

// Choice is something that a tool works with and that differs from run to run,
// such as a tenant's folder or credentials. It never enters the history.
type Choice[T any] struct {
	choose func(context.Context) (T, error)
}

// PerRun makes a choice of a function, which finds the run with [CallFrom]. The
// function is called when a run starts and again for each call, on any worker, so
// it must be safe for concurrent use. Its context ends when the value is no
// longer needed: release the value with [context.AfterFunc].
//
// An error made by [Errorf] refuses the run, and so does T's zero value. Any other
// error is a fault, as in [New].
func PerRun[T any](choose func(context.Context) (T, error)) *Choice[T] {
	return &Choice[T]{choose: choose}
}

// Get returns the value for the run that ctx belongs to. In a tool that [Needs] c,
// the value was chosen before the call began.
func (c *Choice[T]) Get(ctx context.Context) (T, error) {
	if chosen, ok := ctx.Value(c).(T); ok {
		return chosen, nil
	}
	chosen, err := c.choose(ctx)
	if err == nil && reflect.ValueOf(&chosen).Elem().IsZero() {
		err = Errorf("no %s was chosen for this run", reflect.TypeFor[T]())
	}
	return chosen, err
}

// need is a [Choice] of any type.
type need interface {
	// bind returns a context that holds the run's value.
	bind(ctx context.Context) (context.Context, error)
}

func (c *Choice[T]) bind(ctx context.Context) (context.Context, error) {
	chosen, err := c.Get(ctx)
	return context.WithValue(ctx, c, chosen), err
}

// Needs returns t as a tool that cannot work without a choice, or t itself for a nil one.
// A run that may use the tool fails at its start if the choice is refused, and a
// call is refused if that happens later.
//
// The check at the start is made by the worker that has the model. If another
// worker serves the tool, give the first one a choice that it can make there.
func Needs[T any](t *Tool, choice *Choice[T]) *Tool {
	if choice == nil {
		return t
	}
	bound := *t
	bound.needs = append(slices.Clip(t.needs), choice)
	return &bound
}

// CheckRun makes the choices that the tools need, each once, for the run that ctx
// belongs to. With an error it returns the first tool that cannot work.
func CheckRun(ctx context.Context, tools ...*Tool) (*Tool, error) {
	ctx, release := context.WithCancel(ctx)
	defer release()
	checked := map[need]bool{}
	for _, t := range tools {
		for _, choice := range t.needs {
			if checked[choice] {
				continue
			}
			checked[choice] = true
			if _, err := choice.bind(ctx); err != nil {
				return t, err
			}
		}
	}
	return nil, nil
}

// withChoices makes t's choices for each call of f, and releases them after it.
func withChoices[Out any](t *Tool, f func(context.Context, json.RawMessage) (Out, error)) func(context.Context, json.RawMessage) (Out, error) {
	if f == nil || len(t.needs) == 0 {
		return f
	}
	return func(ctx context.Context, arguments json.RawMessage) (out Out, err error) {
		ctx, release := context.WithCancel(ctx)
		defer release()
		for _, choice := range t.needs {
			if ctx, err = choice.bind(ctx); err != nil {
				return out, err
			}
		}
		return f(ctx, arguments)
	}
}
