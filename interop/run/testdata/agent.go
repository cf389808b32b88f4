// An agent that takes its base URL from the environment, never retries, and prints each call that it executes.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
)

func main() {
	if os.Getenv("OPENAI_BASE_URL") == "" {
		log.Fatal("OPENAI_BASE_URL is not set")
	}
	client := openai.NewClient(option.WithMaxRetries(0))
	for n := range 100 {
		if err := task(client, n); err != nil {
			fmt.Println("failed:", err)
		}
	}
}

func task(client openai.Client, n int) error {
	// The schema allows one value for each argument, so the mock's call is known in advance.
	only := func(text string) any { return map[string]any{"type": "string", "enum": []string{text}} }
	request := openai.ChatCompletionNewParams{
		Model:    "m",
		Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage("Write the file.")},
		Tools: []openai.ChatCompletionToolUnionParam{openai.ChatCompletionFunctionTool(openai.FunctionDefinitionParam{
			Name: "write_file",
			Parameters: openai.FunctionParameters{
				"type":       "object",
				"required":   []string{"path", "text"},
				"properties": map[string]any{"path": only(fmt.Sprint("file-", n)), "text": only(fmt.Sprint("the whole text of file ", n))},
			},
		})},
	}
	for {
		message, err := ask(client, request)
		if err != nil || len(message.ToolCalls) == 0 {
			return err
		}
		request.Messages = append(request.Messages, message.ToParam())
		for _, call := range message.ToolCalls {
			var file struct{ Path, Text string }
			if err := json.Unmarshal([]byte(call.Function.Arguments), &file); err != nil {
				return err
			}
			fmt.Printf("wrote %s: %s\n", file.Path, file.Text)
			request.Messages = append(request.Messages, openai.ToolMessage("done", call.ID))
		}
	}
}

func ask(client openai.Client, request openai.ChatCompletionNewParams) (openai.ChatCompletionMessage, error) {
	stream := client.Chat.Completions.NewStreaming(context.Background(), request)
	defer stream.Close()
	var reply openai.ChatCompletionAccumulator
	for stream.Next() {
		reply.AddChunk(stream.Current())
	}
	if len(reply.Choices) == 0 {
		return openai.ChatCompletionMessage{}, fmt.Errorf("no choice: %w", stream.Err())
	}
	return reply.Choices[0].Message, stream.Err()
}
