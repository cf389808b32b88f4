package bedrock

import (
	"context"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime/types"

	"github.com/wholecall/wholecall/interop/sdkrig"
)

func TestSignedConversations(t *testing.T) {
	sdkrig.Converse(t, "bedrock", func(e sdkrig.Endpoint, prompt string) sdkrig.Agent {
		a := newAgent(e, true, withKey)
		a.messages[0].Content = []types.ContentBlock{&types.ContentBlockMemberText{Value: prompt}}
		return func(ctx context.Context) (run sdkrig.Run) {
			a.step(ctx, &run)
			return run
		}
	})
}
