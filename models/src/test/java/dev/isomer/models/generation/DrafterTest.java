package dev.isomer.models.generation;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Arrays;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

class DrafterTest {
    private static Drafter after(int[] prompt, int... answer) {
        Drafter drafter = new Drafter(prompt);
        Arrays.stream(answer).forEach(drafter::accept);
        return drafter;
    }

    @Test
    void theLongestMatchWinsOverTheLatest() {
        assertThat(after(new int[] {1, 2, 3, 4, 5, 9, 3, 7, 8, 1}, 2, 3).draft(3, null))
                .containsExactly(4, 5, 9);
    }

    @Test
    void aDraftGoesOnThroughItsOwnTokens() {
        assertThat(after(new int[] {9}, 1, 2, 1).draft(5, null)).containsExactly(2, 1, 2, 1, 2);
    }

    @Test
    void aNewTokenLeadsToNoGuess() {
        Drafter drafter = after(new int[] {1, 2, 3}, 4);
        var _ = drafter.draft(2, null);
        assertThat(drafter.chances()).containsExactly(0, 0);
    }

    @Test
    void aCopyGoesOnWhereItWasAfterAnEdit() {
        int[] prompt = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 9, 50, 60};
        assertThat(after(prompt, 1, 2, 3, 4, 5, 6, 7, 99, 9).draft(2, null)).containsExactly(10, 11);
    }

    @Test
    void theChanceOfAGuessFollowsHowSuchGuessesHaveFared() {
        SplittableRandom random = new SplittableRandom(1);
        int[] prompt = random.ints(1000, 0, 100).toArray();
        Drafter noise = new Drafter(prompt);
        Drafter copy = new Drafter(prompt);
        for (int i = 0; i < 200; i++) {
            noise.accept(random.nextInt(100));
            copy.accept(prompt[i]);
            var _ = noise.draft(1, null);
            var _ = copy.draft(1, null);
        }
        assertThat(noise.chances()[0]).isLessThan(0.2);
        assertThat(copy.chances()[0]).isGreaterThan(0.95);
    }

    @Test
    @Timeout(60)
    void aLongTextOfOneTokenTakesNoQuadraticTime() {
        Drafter drafter = after(
                new int[500_000], IntStream.generate(() -> 0).limit(500_000).toArray());
        var _ = drafter.draft(1, null);
        assertThat(drafter.chances()[0]).isGreaterThan(0.9);
    }
}
