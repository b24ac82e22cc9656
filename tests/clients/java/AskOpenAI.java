import com.openai.client.okhttp.OpenAIOkHttpClient;
import com.openai.models.chat.completions.ChatCompletionCreateParams;

class AskOpenAI {
  public static void main(String[] args) {
    var client = OpenAIOkHttpClient.fromEnv();
    for (int i = 1; i < args.length; i++) {
      var request = ChatCompletionCreateParams.builder().model(args[0]).addUserMessage(args[i]).build();
      var reply = client.chat().completions().create(request);
      System.out.println(reply.choices().get(0).message().content().orElseThrow());
    }
    client.close();
  }
}
