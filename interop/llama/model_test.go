package llama

import (
	"fmt"
	"strings"
)

// The model has one layer whose weights are all zero, so its next token depends on
// its last token alone. Each piece of the script is a token that leads to the next
// one, and any other token leads to the first. Whatever it is asked, it makes one
// call, and a token limit of n stops it after n pieces.
var script = []string{
	"<tool_call>\n",
	`{"name": "save_note", `,
	`"arguments": `,
	`{"title": `,
	`"Shopping", `,
	`"body": "`,
	`eggs\n`,
	`flour\n`,
	`salt`,
	`"}`,
	"}\n</tool_call>",
}

// wholeArgs is what the script spells.
const wholeArgs = `{"title": "Shopping", "body": "eggs\nflour\nsalt"}`

// chatTemplate is ChatML with Hermes calls. llama-server derives its call parser from it.
const chatTemplate = `
{%- for tool in tools or [] %}{{ '<|im_start|>system\nYou may call ' + tool | tojson + '<|im_end|>\n' }}{% endfor %}
{%- for message in messages %}
	{{- '<|im_start|>' + message.role + '\n' + (message.content or '') }}
	{%- for call in message.tool_calls or [] %}
		{{- '<tool_call>\n{"name": "' + call.function.name + '", "arguments": ' + call.function.arguments | tojson + '}\n</tool_call>' }}
	{%- endfor %}
	{{- '<|im_end|>\n' }}
{%- endfor %}
{%- if add_generation_prompt %}{{ '<|im_start|>assistant\n' }}{% endif %}`

const (
	width = 32 // of every hidden vector; it must exceed the script's length

	startToken, endToken = 1, 2
)

// vocabulary lists the tokens and their types. The script's pieces come last.
func vocabulary() (tokens []string, types []int32) {
	const normal, unknown, control, rawByte = 1, 2, 3, 6
	add := func(kind int32, token string) { tokens, types = append(tokens, token), append(types, kind) }
	add(unknown, "<unk>")
	for _, token := range []string{"<s>", "<|im_end|>", "<|im_start|>"} {
		add(control, token)
	}
	for b := range 256 {
		add(rawByte, fmt.Sprintf("<0x%02X>", b))
	}
	for _, piece := range script {
		add(normal, strings.ReplaceAll(piece, " ", "▁")) // SentencePiece's spelling of a space
	}
	return tokens, types
}

// weights makes dimension n of the hidden vector mean that n pieces have been said.
func weights(tokens int) []*tensor {
	embedding, output := newTensor("token_embd", tokens), newTensor("output", tokens)
	firstPiece := tokens - len(script)
	for token := range firstPiece {
		embedding.set(token, 0, 1)
	}
	const certain = 20 // so far ahead that sampling has no choice
	for said := range script {
		output.set(firstPiece+said, said, certain)
		embedding.set(firstPiece+said, said+1, 1)
	}
	output.set(endToken, len(script), certain)

	all := []*tensor{embedding, output}
	for _, name := range []string{"output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"} {
		norm := newTensor(name, 1)
		for column := range width {
			norm.set(0, column, 1)
		}
		all = append(all, norm)
	}
	for _, name := range []string{"attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"} {
		all = append(all, newTensor("blk.0."+name, width))
	}
	return all
}

func scriptedModel() []byte {
	tokens, types := vocabulary()
	return encodeGGUF([]setting{
		{"general.architecture", "llama"},
		{"llama.block_count", 1},
		{"llama.context_length", 8192},
		{"llama.embedding_length", width},
		{"llama.feed_forward_length", width},
		{"llama.attention.head_count", 1},
		{"llama.attention.layer_norm_rms_epsilon", float32(1e-6)},
		{"tokenizer.chat_template", chatTemplate},
		{"tokenizer.ggml.model", "llama"},
		{"tokenizer.ggml.tokens", tokens},
		{"tokenizer.ggml.token_type", types},
		{"tokenizer.ggml.bos_token_id", startToken},
		{"tokenizer.ggml.eos_token_id", endToken},
		{"tokenizer.ggml.add_bos_token", false},
		{"tokenizer.ggml.add_space_prefix", false},
	}, weights(len(tokens)))
}
