import com.anthropic.client.okhttp.AnthropicOkHttpClient;
import com.anthropic.models.messages.MessageCreateParams;

class AskAnthropic {
  public static void main(String[] args) {
    var client = AnthropicOkHttpClient.fromEnv();
    for (int i = 1; i < args.length; i++) {
      var request = MessageCreateParams.builder().model(args[0]).maxTokens(1024).addUserMessage(args[i]).build();
      System.out.println(client.messages().create(request).content().get(0).asText().text());
    }
    client.close();
  }
}
