package dev.isomer.models;

import dev.isomer.models.generation.SharedDecoder;
import dev.isomer.models.generation.TextFormat;
import dev.isomer.models.sampling.Sampler;
import dev.isomer.models.tokenizer.StreamDecoder;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.nio.FloatBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One generation, on the thread that asked for it: read the prompt, then choose and append a token at a time. */
final class Request {
    private final TextFormat format;
    private final int[] prompt;
    private final GenerationOptions options;
    private final Consumer<? super String> onText;
    private final StringBuilder text = new StringBuilder();

    Request(TextFormat format, int[] prompt, GenerationOptions options, Consumer<? super String> onText) {
        this.format = format;
        this.prompt = prompt;
        this.options = options;
        this.onText = onText;
    }

    Generation run(SharedDecoder decoder, int contextLength, BooleanSupplier closing) {
        check(contextLength, decoder.vocabulary());
        Sampler sampler = Sampler.of(options.temperature(), options.seed());
        StreamDecoder stream = format.newStream();
        float[] logits = new float[decoder.vocabulary()];
        int[] ids = new int[16];
        int count = 0;
        try (SharedDecoder.Sequence sequence = decoder.newSequence(closing)) {
            Duration prefill = sequence.append(prompt, logits);
            Duration decode = Duration.ZERO;
            while (true) {
                int token = sampler.next(logits);
                if (count == ids.length) {
                    ids = Arrays.copyOf(ids, 2 * count);
                }
                ids[count++] = token;
                options.logitsListener().accept(token, FloatBuffer.wrap(logits).asReadOnlyBuffer());
                FinishReason reason = finish(token, count, contextLength);
                if (reason != FinishReason.END_TOKEN) {
                    emit(stream.accept(token));
                }
                if (reason != null) {
                    emit(stream.finish());
                    return new Generation(text.toString(), prompt, Arrays.copyOf(ids, count), reason, prefill, decode);
                }
                decode = decode.plus(sequence.append(new int[] {token}, logits));
            }
        }
    }

    private void check(int contextLength, int vocabulary) {
        if (prompt.length == 0) {
            throw new IsomerException(
                    Reason.INVALID_INPUT, "The prompt is empty: the model needs a token to go on from.");
        }
        if (prompt.length >= contextLength) {
            throw new IsomerException(
                    Reason.TOO_LONG,
                    "The prompt has " + prompt.length + " tokens, but the context holds " + contextLength
                            + ", the answer included.");
        }
        for (int id : prompt) {
            if (id < 0 || id >= vocabulary) {
                throw new IsomerException(
                        Reason.INVALID_INPUT,
                        "The prompt holds the token id " + id + ", but the model's vocab_size is " + vocabulary + ".");
            }
        }
    }

    private @Nullable FinishReason finish(int token, int count, int contextLength) {
        if (format.isEnd(token) && !options.ignoresEndTokens()) {
            return FinishReason.END_TOKEN;
        } else if (count == options.maxTokens()) {
            return FinishReason.MAX_TOKENS;
        }
        return prompt.length + count == contextLength ? FinishReason.CONTEXT_FULL : null;
    }

    private void emit(String piece) {
        if (!piece.isEmpty()) {
            text.append(piece);
            onText.accept(piece);
        }
    }
}
