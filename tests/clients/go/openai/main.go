package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/openai/openai-go/v3"
)

func main() {
	client := openai.NewClient()
	for _, question := range os.Args[2:] {
		reply, err := client.Chat.Completions.New(context.Background(), openai.ChatCompletionNewParams{
			Model:    os.Args[1],
			Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage(question)},
		})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(reply.Choices[0].Message.Content)
	}
}
