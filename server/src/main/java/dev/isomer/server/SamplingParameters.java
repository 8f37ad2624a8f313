package dev.isomer.server;

import dev.isomer.models.GenerationOptions;
import dev.isomer.models.TextModel;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;

/** The parameters that chats and completions share, with OpenAI's ranges. A default is the model's own, or else OpenAI's. */
final class SamplingParameters {
    private static final GenerationOptions OPENAI =
            GenerationOptions.builder().temperature(1).build();

    private SamplingParameters() {}

    static GenerationOptions.Builder read(RequestFields request, TextModel model) {
        GenerationOptions.Builder options = model.recommended(OPENAI).toBuilder()
                .presencePenalty(request.number("presence_penalty", -2, 2, 0))
                .frequencyPenalty(request.number("frequency_penalty", -2, 2, 0))
                .seed(seed(request))
                .ignoreEndTokens(request.bool("ignore_eos", false));
        if (request.has("temperature")) {
            options.temperature(request.number("temperature", 0, 2, 1));
        }
        // Other servers spell "all" as -1.
        request.integer("top_k", -1, Integer.MAX_VALUE).ifPresent(count -> options.topK(Math.max(count, 0)));
        double share = request.number("top_p", 0, 1, 1);
        if (share == 0) {
            options.topK(1);
        } else if (request.has("top_p")) {
            options.topP(share);
        }
        request.ifNumber("min_p", options::minP);
        request.ifNumber("repetition_penalty", options::repetitionPenalty);
        if (request.has("stop") && !"".equals(request.get("stop"))) {
            List<String> stops = request.strings("stop");
            var _ = request.about("stop", () -> options.stopStrings(stops));
        }
        request.requireNeutral("n", 1);
        request.requireNeutral("logit_bias");
        return options;
    }

    private static long seed(RequestFields request) {
        return switch (request.get("seed")) {
            case null -> ThreadLocalRandom.current().nextLong();
            case Long given -> given;
            case Double given when given == Math.rint(given) && Math.abs(given) < 0x1p53 -> given.longValue();
            default -> throw request.invalid("seed", "must be a signed 64-bit whole number");
        };
    }
}
