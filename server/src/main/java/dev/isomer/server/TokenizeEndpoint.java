package dev.isomer.server;

import dev.isomer.formats.json.JsonText;
import dev.isomer.models.GenerationOptions;
import dev.isomer.models.Message;
import dev.isomer.models.TextModel;
import dev.isomer.text.Tokenizer;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** {@code /tokenize}, for llama.cpp's clients, which send {@code content}, and vLLM's, which send {@code prompt} or a chat. */
final class TokenizeEndpoint {
    /** A character can be several ids, which are copied as their list grows. */
    private static final int HEAP_A_CHARACTER = 16;

    private final ModelCatalog models;

    TokenizeEndpoint(ModelCatalog models) {
        this.models = models;
    }

    void answer(RequestFields request, Exchange exchange) throws IOException {
        List<String> given =
                Stream.of("content", "prompt", "messages").filter(request::has).toList();
        if (given.size() != 1) {
            throw request.invalid("content", "or \"prompt\" or \"messages\" must be given, and only one of them");
        }
        String key = given.getFirst();
        ModelCatalog.Reader reader = models.reader(request);
        Supplier<int[]> encode =
                key.equals("messages") ? chat(request, exchange) : text(request, key, reader, exchange);
        boolean pieces = request.bool("with_pieces", false);
        boolean spellings = request.bool("return_token_strs", false);
        request.requireNeutral("parse_special", true);
        request.refuseUnread();

        int[] ids = request.about(key, encode);
        exchange.requireWanted();
        Tokenizer tokenizer = reader.tokenizer();
        exchange.sendPart("{\"count\":" + ids.length + ",\"max_model_len\":" + reader.maxTokens());
        sendList("tokens", ids, id -> pieces ? piece(id, tokenizer.bytes(id)) : Integer.toString(id), exchange);
        if (spellings) {
            sendList("token_strs", ids, id -> JsonText.line(tokenizer.token(id)), exchange);
        }
        exchange.sendLastPart("}");
    }

    private static Supplier<int[]> text(
            RequestFields request, String key, ModelCatalog.Reader reader, Exchange exchange) {
        String text = request.string(key);
        // llama.cpp adds none unless asked, and vLLM does unless told not to.
        boolean special = request.bool("add_special", request.bool("add_special_tokens", key.equals("prompt")));
        exchange.claim((long) HEAP_A_CHARACTER * text.length());
        return () -> special
                ? reader.withSpecialTokens().apply(text)
                : reader.tokenizer().ids(text);
    }

    private Supplier<int[]> chat(RequestFields request, Exchange exchange) {
        TextModel model = models.text(request).model();
        List<Message> messages = ChatParameters.messages(request);
        GenerationOptions options = ChatParameters.options(request, model).build();
        request.requireNeutral("add_generation_prompt", true);
        request.requireNeutral("continue_final_message", false);
        request.requireNeutral("add_special_tokens", false);
        messages.forEach(message ->
                exchange.claim((long) HEAP_A_CHARACTER * message.content().length()));
        return () -> model.promptIds(messages, options);
    }

    /** Part of a character is written as a list of its bytes. */
    private static String piece(int id, byte[] bytes) {
        String text = new String(bytes, StandardCharsets.UTF_8);
        Object piece = Arrays.equals(text.getBytes(StandardCharsets.UTF_8), bytes)
                ? text
                : IntStream.range(0, bytes.length)
                        .mapToObj(i -> bytes[i] & 0xFF)
                        .toList();
        return JsonText.line(OrderedJson.map("id", id, "piece", piece));
    }

    /** The text can be many times the size of the ids, so it is written as it is made. */
    private static void sendList(String key, int[] ids, IntFunction<String> json, Exchange exchange)
            throws IOException {
        exchange.sendPart(",\"" + key + "\":[");
        for (int i = 0; i < ids.length; i++) {
            exchange.sendPart((i == 0 ? "" : ",") + json.apply(ids[i]));
        }
        exchange.sendPart("]");
    }
}
