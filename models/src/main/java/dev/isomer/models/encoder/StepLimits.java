package dev.isomer.models.encoder;

import java.util.ArrayList;
import java.util.List;

/** Which texts may share a step. One text is a step whatever its length. */
record StepLimits(Encoder encoder, int mostTexts, int mostTokens) {
    /** The tokens at which a step is full, with the fewest workers. */
    static final int LEAST_TOKENS = 1024;

    /** Returns the limits for so many workers. Large steps leave the caches, and small ones give each worker too little. */
    static StepLimits of(Encoder encoder, int batch, int workers) {
        int tokens = Math.clamp(512L * workers, LEAST_TOKENS, 4096);
        return new StepLimits(encoder, Math.min(batch, tokens), tokens);
    }

    /** Returns whether so many texts, with so many tokens in all and in the longest, may share a step. */
    boolean allow(int texts, int tokens, int longest) {
        return texts <= mostTexts && tokens <= mostTokens && encoder.takes(texts, tokens, longest);
    }

    /** Divides texts, the longest first, into steps. */
    List<Step> split(List<Tokens> sorted) {
        List<Step> steps = new ArrayList<>();
        long left = sorted.stream().mapToLong(Tokens::length).sum();
        for (int done = 0; done < sorted.size(); done += steps.getLast().size()) {
            // Even shares leave no small last step, which would need kernels of its own.
            long share = Math.ceilDiv(left, Math.ceilDiv(left, mostTokens));
            List<Tokens> rest = sorted.subList(done, sorted.size());
            Step step = firstStep(rest, share);
            // Texts of unlike lengths can end a step just short of the last of them.
            boolean leavesFew = step.size() < rest.size() && left - step.tokens() < step.tokens() / 2;
            steps.add(leavesFew ? firstStep(rest, Math.ceilDiv(left, 2)) : step);
            left -= steps.getLast().tokens();
        }
        return steps;
    }

    private Step firstStep(List<Tokens> sorted, long share) {
        int longest = sorted.getFirst().length();
        int tokens = longest;
        int count = 1;
        int texts = Math.ceilDiv(sorted.size(), Math.ceilDiv(sorted.size(), mostTexts));
        while (count < texts && tokens < share) {
            tokens += sorted.get(count).length();
            if (!allow(count + 1, tokens, longest)) {
                break;
            }
            count++;
        }
        return new Step(sorted.subList(0, count));
    }
}
