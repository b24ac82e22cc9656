"""What people put around a question without changing it, and words that give other languages away."""

# These need no comma after them.
OPENERS = """hi there, hello there, hey there, um, umm, uh, hmm, please, pls, plz, excuse me, quick question,
just a quick question, just wondering, btw, 请问一下, 请问, 请教一下, 想问一下, 我想问一下, 我想问, 问一下, 麻烦问一下,
麻烦问下, 想问下, 问下, cho mình hỏi, cho tôi hỏi, cho em hỏi, cho hỏi, xin hỏi, làm ơn, vui lòng, ad ơi, shop ơi,
bạn ơi, admin ơi, por favor, s'il vous plaît, per favore, bitte, пожалуйста, すみません"""
# These may begin a name ("Hello Kitty"), so they count only before a pause or a word that opens a question.
GREETINGS = """hi, hello, hey, hiya, yo, good morning, good afternoon, good evening, sorry, so, ok, okay, well,
question, 你好, 您好, 嗨, 哈喽, 在吗, 那个, 嗯, 亲, xin chào, chào bạn, chào shop, chào ad, chào, alo, dạ, hola, buenas,
buenos días, bonjour, salut, hallo, guten tag, olá, oi, ciao, buongiorno, привет, здравствуйте, こんにちは, 안녕하세요,
merhaba, halo, cześć"""
QUESTION_STARTS = """how what whats where wheres when why who which can could do does is are i im my will
should"""
CLOSERS = """thanks, thank you, thanks a lot, thanks so much, thank you so much, thank you very much,
many thanks, thanks in advance, thank you in advance, thx, ty, tia, cheers, please, pls, plz, lol, 谢谢, 谢谢你,
谢谢您, 谢谢啦, 多谢, 感谢, 谢了, 麻烦了, 啊, 呀, 呢, 哈, 哦, 啦, ạ, vậy, nhỉ, nhé, nha, cảm ơn, cám ơn, cảm ơn bạn,
cảm ơn nhiều, xin cảm ơn, gracias, muchas gracias, por favor, merci, merci beaucoup, s'il vous plaît, svp, danke,
vielen dank, bitte, obrigado, obrigada, grazie, per favore, спасибо, пожалуйста, ありがとうございます, 감사합니다,
teşekkürler, terima kasih, dziękuję, bedankt"""
SMILES = "🙂😊🙏😀😃😄😅👍☺❤👋🤔😁😉\ufe0f"

FOREIGN = """el los las una que por para como cómo qué cuál es mi puedo del le les des est je vous une comment
pour quel quelle dans avec der das und ich wie ist ein eine mein meine kann nicht wo wer il che di come posso
não uma meu minha você het een hoe ik mijn wat van apa saya bagaimana yang cara untuk jak nie czy się hur jag
hvordan jeg och og är bir nasıl ang ng paano kaise kya hai mera mein karu ko ki ka la de en et du"""
