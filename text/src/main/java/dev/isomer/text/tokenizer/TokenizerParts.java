package dev.isomer.text.tokenizer;

import java.util.List;

/** A tokenizer as its main file states it, before the settings beside that file have their say. */
record TokenizerParts(
        WordModel model,
        AddedTokens added,
        List<Normalization> normalizers,
        List<PreTokenizer> preTokenizers,
        Decoding decoding,
        PostProcessor framing) {
    TokenizerParts withSteps(
            List<Normalization> newNormalizers, List<PreTokenizer> newPreTokenizers, Decoding newDecoding) {
        return new TokenizerParts(model, added, newNormalizers, newPreTokenizers, newDecoding, framing);
    }

    TokenizerParts with(PostProcessor.Trim trim) {
        return new TokenizerParts(model, added, normalizers, preTokenizers, decoding, framing.with(trim));
    }

    TokenizerPipeline join() {
        List<AddedToken> tokens = added.list().stream()
                .map(token -> isText(token) ? token.asVerbatim() : token)
                .toList();
        return new TokenizerPipeline(model, tokens, normalizers, preTokenizers, decoding, framing);
    }

    /**
     * A byte-level vocabulary spells bytes with letters such as é and č, but an added token is found by its text, and so must
     * decode as that. The exceptions are those that start with the letter for a space, and those that merging also gives.
     */
    private boolean isText(AddedToken token) {
        if (token.special()
                || !(decoding instanceof Decoding.ByteLevel)
                || token.content().startsWith("Ġ")) {
            return false;
        }
        IntList merged = new IntList();
        model.encode(token.content(), merged);
        return merged.size() != 1 || merged.get(0) != token.id();
    }
}
