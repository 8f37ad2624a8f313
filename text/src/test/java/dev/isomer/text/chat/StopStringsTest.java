package dev.isomer.text.chat;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class StopStringsTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            one END two | END      | 'one '      | true
            aaab        | aab      | a           | true
            xabcd       | abcd;bc  | xa          | true
            xabc        | c;abc;bc | x           | true
            ENDED       | END      | ''          | true
            E EN ENd EN | END      | E EN ENd EN | false
            """)
    void theTextIsTheSameHoweverItIsDivided(String text, String strings, String expected, boolean stopped) {
        for (int cuts = 0; cuts < 1 << text.length(); cuts++) {
            StopStrings stops = new StopStrings(List.of(strings.split(";", -1)));
            StringBuilder out = new StringBuilder();
            for (int from = 0, to = 1; to <= text.length(); to++) {
                if (to == text.length() || (cuts >> to & 1) == 1) {
                    out.append(stops.accept(text.substring(from, to)));
                    from = to;
                }
            }
            assertThat(out + stops.rest()).isEqualTo(expected);
            assertThat(stops.stopped()).isEqualTo(stopped);
        }
    }

    @Test
    void onlyWhatMayBeginAStopStringIsHeldBack() {
        StopStrings stops = new StopStrings(List.of("END"));
        assertThat(Stream.of("a E", "N", "x", "y").map(stops::accept)).containsExactly("a ", "", "ENx", "y");
    }

    @Test
    void stringsPastTheLimitsAreRefused() {
        assertThatThrownBy(() -> StopStrings.checked(Collections.nCopies(65, "a")))
                .hasMessageContaining("limit is 64");
        assertThatThrownBy(() -> StopStrings.checked(List.of("a".repeat(257)))).hasMessageContaining("limit is 256");
        assertThatThrownBy(() -> StopStrings.checked(List.of("\uD83D"))).hasMessageContaining("whole characters");
    }
}
