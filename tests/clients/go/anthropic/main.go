package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/anthropics/anthropic-sdk-go"
)

func main() {
	client := anthropic.NewClient()
	for _, question := range os.Args[2:] {
		reply, err := client.Messages.New(context.Background(), anthropic.MessageNewParams{
			Model:     anthropic.Model(os.Args[1]),
			MaxTokens: 1024,
			Messages:  []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock(question))},
		})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(reply.Content[0].Text)
	}
}
