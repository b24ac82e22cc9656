// The last release of the OpenAI SDK that refuses to send a key over http.
module clients

go 1.26.0

require github.com/openai/openai-go/v3 v3.71.0

require (
	github.com/coder/websocket v1.8.15 // indirect
	github.com/tidwall/gjson v1.19.0 // indirect
	github.com/tidwall/match v1.1.1 // indirect
	github.com/tidwall/pretty v1.2.1 // indirect
	github.com/tidwall/sjson v1.2.5 // indirect
)
