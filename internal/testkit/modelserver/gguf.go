package modelserver

import (
	"bytes"
	"encoding/binary"
)

// The parts of GGUF version 3 that a toy model needs. The format is described in
// docs/gguf.md of ggml-org/ggml.
const (
	ggufVersion   = 3
	ggufAlignment = 32

	typeUint32  uint32 = 4
	typeInt32   uint32 = 5
	typeFloat32 uint32 = 6
	typeBool    uint32 = 7
	typeString  uint32 = 8
	typeArray   uint32 = 9

	tensorFloat32 uint32 = 0
)

// gguf collects the three sections of a model file.
type gguf struct {
	metadata, index, weights section
	keys, tensors            uint64
}

// set adds a key. The value is its type followed by its encoding.
func (g *gguf) set(key string, value ...any) {
	g.keys++
	g.metadata.put(key)
	g.metadata.put(value...)
}

func setArray[T any](g *gguf, key string, elementType uint32, elements []T) {
	g.set(key, typeArray, elementType, uint64(len(elements)))
	for _, element := range elements {
		g.metadata.put(element)
	}
}

// tensor adds weights. The shape names the length of a row first.
func (g *gguf) tensor(name string, weights []float32, shape ...uint64) {
	g.tensors++
	g.index.put(name, uint32(len(shape)), shape, tensorFloat32, uint64(g.weights.Len()))
	g.weights.put(weights)
	g.weights.align()
}

func (g *gguf) encode() []byte {
	var file section
	file.put([]byte("GGUF"), uint32(ggufVersion), g.tensors, g.keys, g.metadata.Bytes(), g.index.Bytes())
	file.align()
	return append(file.Bytes(), g.weights.Bytes()...)
}

type section struct{ bytes.Buffer }

// put writes strings, and values of a fixed size.
func (s *section) put(values ...any) {
	for _, value := range values {
		if text, ok := value.(string); ok {
			s.put(uint64(len(text)), []byte(text))
		} else if err := binary.Write(s, binary.LittleEndian, value); err != nil {
			panic(err)
		}
	}
}

func (s *section) align() { s.Write(make([]byte, -s.Len()&(ggufAlignment-1))) }
