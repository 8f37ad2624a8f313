package dev.isomer.text.tokenizer;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.text.Encoding;
import dev.isomer.text.EncodingOptions;
import dev.isomer.text.Tokenizer;
import dev.isomer.text.Truncation;
import java.util.List;
import java.util.OptionalInt;

/** A pipeline behind the exported interface. It adds what that asks for beyond ids: truncation, offsets and pairs. */
public final class DefaultTokenizer implements Tokenizer {
    private final TokenizerPipeline pipeline;

    DefaultTokenizer(TokenizerPipeline pipeline) {
        this.pipeline = pipeline;
    }

    @Override
    public Encoding encode(String text, EncodingOptions options) {
        PostProcessor.Template template = pipeline.framing().template(false, options.specialTokens());
        int room = template.room(options.maxTokens());
        TokenList tokens = located(text, options.keepEnd() ? Integer.MAX_VALUE : room);
        return framed(template, List.of(tokens), kept(tokens.size(), 0, room, options.truncation()), options);
    }

    @Override
    public Encoding encode(String first, String second, EncodingOptions options) {
        PostProcessor.Template template = pipeline.framing().template(true, options.specialTokens());
        int room = template.room(options.maxTokens());
        TokenList a = located(first, Integer.MAX_VALUE);
        TokenList b = located(second, Integer.MAX_VALUE);
        return framed(template, List.of(a, b), kept(a.size(), b.size(), room, options.truncation()), options);
    }

    private TokenList located(String text, int enough) {
        TokenList tokens = TokenList.withOffsets(text);
        new EncodingPass(pipeline, tokens, enough, TokenizerPipeline.NO_MARK).run(text);
        return tokens;
    }

    private Encoding framed(
            PostProcessor.Template template, List<TokenList> texts, int[] kept, EncodingOptions options) {
        boolean truncated = false;
        for (int i = 0; i < texts.size(); i++) {
            TokenList tokens = texts.get(i);
            truncated |= kept[i] < tokens.size();
            tokens.keep(options.keepEnd() ? tokens.size() - kept[i] : 0, kept[i]);
            tokens.trimOffsets(pipeline.framing().trim(), pipeline.model().vocabulary());
        }
        return new FramedTokens(template, texts, truncated);
    }

    /** Returns how many tokens stay of each text. */
    private static int[] kept(int first, int second, int room, Truncation strategy) {
        if (first + second <= room) {
            return new int[] {first, second};
        } else if (strategy == Truncation.LONGEST_FIRST || room == 0) {
            int shorter = Math.min(Math.min(first, second), room / 2);
            return first > second ? new int[] {room - shorter, shorter} : new int[] {shorter, room - shorter};
        }
        boolean cutsFirst = strategy == Truncation.ONLY_FIRST;
        int left = room - (cutsFirst ? second : first);
        if (left < 1) {
            throw new IsomerException(
                    Reason.TOO_LONG,
                    "The truncation " + strategy + " keeps the " + (cutsFirst ? "second" : "first")
                            + " text whole, but the limit leaves " + room + " tokens for the texts, and that one takes"
                            + " them all. Raise maxTokens, or use LONGEST_FIRST.");
        }
        return cutsFirst ? new int[] {left, second} : new int[] {first, left};
    }

    @Override
    public int[] ids(String text, boolean specialTokens) {
        return specialTokens ? pipeline.encodeWithSpecialTokens(text) : pipeline.encode(text);
    }

    @Override
    public String decode(int[] ids) {
        return pipeline.decode(ids);
    }

    @Override
    public String token(int id) {
        return pipeline.token(id);
    }

    @Override
    public byte[] bytes(int id) {
        return pipeline.spelling(id);
    }

    @Override
    public OptionalInt id(String token) {
        return pipeline.id(token);
    }

    @Override
    public int vocabularySize() {
        return pipeline.size();
    }
}
