package dev.isomer.text.tokenizer;

import dev.isomer.text.Tokenizer;

/** A pipeline behind the exported interface. */
public final class DefaultTokenizer implements Tokenizer {
    private final TokenizerPipeline pipeline;

    DefaultTokenizer(TokenizerPipeline pipeline) {
        this.pipeline = pipeline;
    }

    @Override
    public int[] ids(String text) {
        return pipeline.encode(text);
    }

    @Override
    public String decode(int[] ids) {
        return pipeline.decode(ids);
    }
}
