package llama

import (
	"encoding/binary"
	"fmt"
)

// This file writes GGUF version 3, as far as one small model needs it.

const ggufAlignment = 32

type setting struct {
	key   string
	value any
}

// A tensor holds rows of float32, each as long as the model is wide.
type tensor struct {
	name    string
	weights []float32
}

func newTensor(name string, rows int) *tensor {
	return &tensor{name + ".weight", make([]float32, rows*width)}
}

func (t *tensor) set(row, column int, weight float32) { t.weights[row*width+column] = weight }

// gguf is a file in the making.
type gguf []byte

func encodeGGUF(settings []setting, tensors []*tensor) []byte {
	var head, data gguf = []byte("GGUF"), nil
	head.put(uint32(3), uint64(len(tensors)), uint64(len(settings)))
	for _, s := range settings {
		head.put(s.key)
		head.putTagged(s.value)
	}
	const float32Tensor = uint32(0)
	for _, t := range tensors {
		head.put(t.name, uint32(2), uint64(width), uint64(len(t.weights)/width), float32Tensor, uint64(len(data)))
		data.put(t.weights)
		data.align()
	}
	head.align()
	return append(head, data...)
}

func (g *gguf) align() { *g = append(*g, make([]byte, -len(*g)&(ggufAlignment-1))...) }

func (g *gguf) put(values ...any) {
	for _, value := range values {
		if text, ok := value.(string); ok {
			*g = append(binary.LittleEndian.AppendUint64(*g, uint64(len(text))), text...)
			continue
		}
		var err error
		if *g, err = binary.Append(*g, binary.LittleEndian, value); err != nil {
			panic(err)
		}
	}
}

// The tags of a setting's value.
const (
	tagUint32 uint32 = iota + 4
	tagInt32
	tagFloat32
	tagBool
	tagString
	tagArray
)

func (g *gguf) putTagged(value any) {
	switch v := value.(type) {
	case int:
		g.put(tagUint32, uint32(v))
	case float32:
		g.put(tagFloat32, v)
	case bool:
		g.put(tagBool, v)
	case string:
		g.put(tagString, v)
	case []int32:
		g.put(tagArray, tagInt32, uint64(len(v)), v)
	case []string:
		g.put(tagArray, tagString, uint64(len(v)))
		for _, text := range v {
			g.put(text)
		}
	default:
		panic(fmt.Sprintf("no GGUF tag for %T", value))
	}
}
