package tool

import (
	"encoding/json"

	"github.com/toolloop/toolloop/protocol"
)

// MaxResultBytes is the most JSON that the model is given of one result. It gets
// less if its context is small, or if it makes many calls at once.
const MaxResultBytes = 128 << 10

// Result is what a tool returns when it has more to say than a value.
type Result struct {
	// Value is encoded as JSON for the model.
	Value any
	// Shorten, if set, returns the value with only keep of its Size units, such as
	// bytes or entries. It is called when the whole is more than the model can be
	// given, and should say how to get the rest. It must not do I/O.
	Shorten func(keep int) any
	Size    int
	// Failed says that the tool ran and did not succeed, like a program that exits with 1.
	Failed bool
	// Files are listed in the run's result.
	Files []protocol.File
	// Images are shown to a model that has vision, on a worker that has a store.
	// Otherwise the model is told of them in words.
	Images []Image
}

// Image is a PNG, JPEG, WebP or GIF file. It is scaled to what providers take.
type Image struct {
	// Name says which image a message is about.
	Name string
	Data []byte
}

// Paged returns a result of size units, of which page gives the first keep.
func Paged[T any](size int, page func(keep int) T) Result {
	return Result{Value: page(size), Size: size, Shorten: func(keep int) any { return page(keep) }}
}

// MarshalJSON encodes the whole value, for a caller of [Tool.Run].
func (r Result) MarshalJSON() ([]byte, error) { return json.Marshal(r.Value) }
