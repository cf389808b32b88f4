package zdeps

import (
	_ "github.com/anthropics/anthropic-sdk-go/v2"
	_ "github.com/aws/aws-sdk-go-v2/credentials"
	_ "github.com/aws/aws-sdk-go-v2/service/bedrockruntime"
	_ "github.com/chromedp/chromedp"
	_ "github.com/ollama/ollama/api"
	_ "github.com/openai/openai-go/v3"
	_ "github.com/wholecall/wholecall/zdeps"
	_ "google.golang.org/genai"
)
