package dev.isomer.models.reranking;

import dev.isomer.text.tokenizer.TokenizerPipeline;
import java.util.Arrays;
import java.util.stream.Stream;

/** The chat in which Qwen3-Reranker is asked whether a passage answers a query. What users wrote gives no control token. */
final class YesNoFormat implements PairFormat {
    static final String QUESTION =
            "Judge whether the Document meets the requirements based on the Query and the Instruct"
                    + " provided. Note that the answer can only be \"yes\" or \"no\".";

    private static final String USUAL_INSTRUCTION =
            "Given a web search query, retrieve relevant passages that answer the query";

    private final TokenizerPipeline plain;
    private final String instruction;
    private final int[] opening;
    private final int[] closing;

    /** Takes the instruction, for which an empty one means the usual one. */
    YesNoFormat(TokenizerPipeline tokenizer, String instruction) {
        this.instruction = instruction.isEmpty() ? USUAL_INSTRUCTION : instruction;
        plain = tokenizer.withoutAddedTokens();
        opening = tokenizer.encode("<|im_start|>system\n" + QUESTION + "<|im_end|>\n<|im_start|>user\n");
        closing = tokenizer.encode("<|im_end|>\n<|im_start|>assistant\n<think>\n\n</think>\n\n");
    }

    @Override
    public PairFrame frame(String query) {
        int[] request = plain.encode("<Instruct>: " + instruction + "\n<Query>: " + query + "\n<Document>:");
        int[] ids = Stream.of(opening, request, closing)
                .flatMapToInt(Arrays::stream)
                .toArray();
        return new PairFrame(ids, new int[ids.length], opening.length + request.length, 0);
    }

    /** The space after the colon begins a word, so it is tokenized with the passage. */
    @Override
    public int[] passage(String text) {
        return plain.encode(" " + text);
    }
}
